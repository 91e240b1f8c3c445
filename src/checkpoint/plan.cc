#include "checkpoint/plan.h"

#include <deque>
#include <utility>

#include "checkpoint/strings.h"
#include "linsparse/blocks.h"
#include "linsparse/compress.h"
#include "linsparse/files/weights.h"
#include "support/parallel.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr Index kStepBytes = Index{16} << 20;

Index row_bytes(const Assembly& values) { return values.all().cols * item_size(values.dtype); }

/// Refuses, by name and before any work, a weight that the format cannot hold.
void add_to_header(const OutputTensor& tensor, std::vector<PlannedTensor>& header) try {
  const auto& [name, values, compress] = tensor;
  if (!compress) return header.push_back({name, values.dtype, values.shape});
  const Index index_bytes = index_size(values.shape[0], row_bytes(values));
  header.push_back({name, Dtype::int8, std::nullopt});
  header.push_back({layer_of(name) + ".index", Dtype::int8, Shape{index_bytes}});
  header.push_back({layer_of(name) + ".info", Dtype::int64, Shape{kInfoSize}});
} catch (const Error& error) {
  throw error.in("", tensor.name);
}

std::vector<PlannedTensor> header_of(const std::vector<OutputTensor>& tensors) {
  std::vector<PlannedTensor> header;
  for (const OutputTensor& tensor : tensors) add_to_header(tensor, header);
  return header;
}

/// Works in steps: one thread writes the last step's bytes, while the others make the next. Plain
/// tensors go along with the compressed ones, since copying them on their own leaves cores idle.
class WeightsWriter {
 public:
  WeightsWriter(const OutputWeights& weights, const Path& path, Permissions most,
                const Options& options, Meter& meter)
      : file_(path, header_of(weights.tensors), weights.metadata, most),
        options_(options),
        meter_(meter) {
    for (const OutputTensor& tensor : weights.tensors) {
      if (tensor.compress) continue;
      for (Assembly& band : bands(tensor.values)) plain_.emplace_back(tensor.name, std::move(band));
    }
  }

  /// Returns the compressed size.
  Index write_compressed(const OutputTensor& tensor) {
    const Assembly& values = tensor.values;
    const Mode mode = values.dtype == Dtype::int8 ? Mode::low : Mode::high;
    std::vector<std::int8_t> index;
    Index size = 0;
    for (const Assembly& band : bands(values)) {
      step([&] {
        const Blob dense = read(band);
        const auto* data = reinterpret_cast<const std::int8_t*>(dense.data());
        Compressed compressed = compress({data, band.shape[0], row_bytes(band)}, mode, options_);
        dense.drop_pages();
        append_index_entries(compressed.index, size, index);
        size += static_cast<Index>(compressed.weight.size());
        made_.emplace_back(tensor.name, Blob::adopt(std::move(compressed.weight)));
        return dense.size() + make_plain(dense.size());
      });
    }
    made_.emplace_back(layer_of(tensor.name) + ".index", Blob::adopt(std::move(index)));
    made_.emplace_back(layer_of(tensor.name) + ".info",
                       make_info(values.dtype, values.shape).bytes());
    return size;
  }

  /// Writes what is left of the plain tensors, and the header.
  void finish() {
    while (!plain_.empty() || !made_.empty()) step([&] { return make_plain(kStepBytes); });
    file_.commit();
  }

 private:
  Blob read(const Assembly& band) const {
    Blob bytes = read_band(band, options_);
    check_finite(band, bytes, options_);
    return bytes;
  }

  /// `make` adds to `made_`, and returns how many dense bytes that took.
  void step(const std::function<Index()>& make) {
    constexpr double kNanoseconds = 1e6;
    const auto due = std::exchange(made_, {});
    Index bytes_made = 0;
    // The thread that writes then joins in the making, whose loops nest in this one.
    parallel_for(2, thread_count(options_.threads, 2, kNanoseconds), [&](Index task, int) {
      if (task == 0) {
        bytes_made = make();
        return;
      }
      for (const auto& [name, bytes] : due) {
        file_.append(name, bytes);
        bytes.drop_pages();
      }
    });
    meter_.advance(bytes_made);
  }

  /// Takes whole bands until `wanted` bytes are reached, and returns their size.
  Index make_plain(Index wanted) {
    Index size = 0;
    for (; size < wanted && !plain_.empty(); plain_.pop_front()) {
      made_.emplace_back(plain_.front().first, read(plain_.front().second));
      size += made_.back().second.size();
    }
    return size;
  }

  SafetensorsWriter file_;
  const Options& options_;
  Meter& meter_;
  std::deque<std::pair<std::string, Assembly>> plain_;
  std::vector<std::pair<std::string, Blob>> made_;
};

}  // namespace

void Plan::add_files(const std::string& stem, std::vector<OutputTensor> tensors,
                     const Metadata& metadata) {
  std::vector<std::vector<OutputTensor>> files;
  while (!tensors.empty()) {
    Index room = SafetensorsWriter::count_fitting(header_of(tensors), metadata);
    auto end = tensors.begin();
    while (end != tensors.end() && (room -= end->compress ? 3 : 1) >= 0) ++end;
    end = std::max(end, tensors.begin() + 1);
    files.emplace_back(std::make_move_iterator(tensors.begin()), std::make_move_iterator(end));
    tensors.erase(tensors.begin(), end);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string number =
        files.size() == 1 ? "" : text("-{:05}-of-{:05}", i + 1, files.size());
    weights[stem + number + ".safetensors"] = {metadata, std::move(files[i])};
  }
}

void write_weights(const OutputWeights& weights, const Path& path, Permissions most,
                   const Options& options, Meter& meter, const OnCompressed& on_compressed) {
  WeightsWriter writer(weights, path, most, options, meter);
  for (const OutputTensor& tensor : weights.tensors) {
    if (tensor.compress) on_compressed(tensor, writer.write_compressed(tensor));
  }
  writer.finish();
}

}  // namespace linsparse::files::checkpoint
