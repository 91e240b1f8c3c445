#include "checkpoint/plan.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "checkpoint/layers.h"
#include "checkpoint/strings.h"
#include "io/input.h"
#include "linsparse/blocks.h"
#include "linsparse/compress.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr Index kCopyBytes = Index{16} << 20;

/// Appends a band's index entries, for a band whose bytes start at `offset` in the weight.
void append_entries(const std::vector<std::int8_t>& entries, Index offset,
                    std::vector<std::uint64_t>& index) {
  for (std::size_t i = 0; i < entries.size(); i += kEntryBytes) {
    const auto entry = read_word<std::uint64_t>(&entries[i]);
    index.push_back(entry + (static_cast<std::uint64_t>(offset / 128) << 32));
  }
}

std::vector<PlannedTensor> header_plan(const OutputWeights& weights) {
  std::vector<PlannedTensor> plan;
  for (const auto& [name, values, compress] : weights.tensors) {
    if (!compress) {
      plan.push_back({name, values.dtype, values.shape});
      continue;
    }
    const Index blocks = block_count(values.rows(), values.row_bytes());
    plan.push_back({name, Dtype::int8, std::nullopt});
    plan.push_back({layer_of(name) + ".index", Dtype::int8, Shape{blocks * kEntryBytes}});
    plan.push_back({layer_of(name) + ".info", Dtype::int64, Shape{5}});
  }
  return plan;
}

/// Works in steps: one thread writes the last step's bytes, while the others make the next. Plain
/// tensors go along with the compressed ones, since copying them on their own leaves cores idle.
class WeightsWriter {
 public:
  WeightsWriter(const Path& path, const OutputWeights& weights, const Options& options,
                const std::function<void(Index)>& advance)
      : file_(path, header_plan(weights), weights.metadata), options_(options), advance_(advance) {
    for (const OutputTensor& tensor : weights.tensors) {
      if (tensor.compress) continue;
      for (const Band band : bands(tensor.values)) plain_.emplace_back(&tensor, band);
    }
  }

  /// Returns the compressed size.
  Index write_compressed(const OutputTensor& tensor) {
    const Assembly& values = tensor.values;
    const Mode mode = values.dtype == Dtype::int8 ? Mode::low : Mode::high;
    std::vector<std::uint64_t> index;
    Index size = 0;
    for (const Band band : bands(values)) {
      step([&] {
        const Blob dense = read_band(values, band, options_);
        const auto* data = reinterpret_cast<const std::int8_t*>(dense.data());
        Compressed compressed = compress({data, band.rows, values.row_bytes()}, mode, options_);
        dense.drop_pages();
        append_entries(compressed.index, size, index);
        size += static_cast<Index>(compressed.weight.size());
        made_.emplace_back(tensor.name, Blob::adopt(std::move(compressed.weight)));
        return dense.size() + make_plain(dense.size());
      });
    }
    const std::vector<std::int64_t> info{8, 8, values.row_bytes(), values.rows(), 1};
    made_.emplace_back(layer_of(tensor.name) + ".index", Blob::adopt(std::move(index)));
    made_.emplace_back(layer_of(tensor.name) + ".info", Blob::adopt(info));
    return size;
  }

  /// Writes what is left of the plain tensors, and the header.
  void finish() {
    while (!plain_.empty() || !made_.empty()) step([&] { return make_plain(kCopyBytes); });
    file_.commit();
  }

 private:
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
    advance_(bytes_made);
  }

  /// Takes whole bands until `wanted` bytes are reached, and returns their size.
  Index make_plain(Index wanted) {
    Index size = 0;
    for (; size < wanted && !plain_.empty(); plain_.pop_front()) {
      const auto& [tensor, band] = plain_.front();
      made_.emplace_back(tensor->name, read_band(tensor->values, band, options_));
      size += made_.back().second.size();
    }
    return size;
  }

  SafetensorsWriter file_;
  const Options& options_;
  const std::function<void(Index)>& advance_;
  std::deque<std::pair<const OutputTensor*, Band>> plain_;
  std::vector<std::pair<std::string, Blob>> made_;
};

void copy_file(const Blob& bytes, const Path& target, const std::function<void(Index)>& advance) {
  OutputFile file(target);
  for (Index offset = 0; offset < bytes.size(); offset += kCopyBytes) {
    const Blob piece = bytes.slice(offset, std::min(kCopyBytes, bytes.size() - offset));
    file.write(Bytes(piece));
    piece.drop_pages();
    advance(piece.size());
  }
  file.commit();
}

/// Refuses, by name and before any work, a weight that the format cannot hold.
void check_compressible(const std::string& file, const OutputTensor& tensor) {
  try {
    block_count(tensor.values.rows(), tensor.values.row_bytes());
  } catch (const Error& error) {
    throw FaultError(error.status(), {file, tensor.name, error.what()});
  }
}

}  // namespace

Written write_plan(const Plan& plan, const Path& source, const Path& target, const Options& options,
                   const Progress& progress) {
  Index total = 0;
  for (const std::string& file : plan.copies) total += InputFile(source / file).bytes().size();
  for (const auto& [file, weights] : plan.weights) {
    for (const OutputTensor& tensor : weights.tensors) {
      if (tensor.compress) check_compressible(file, tensor);
      total += tensor.values.size_in_bytes();
    }
  }
  Index done = 0;
  const std::function<void(Index)> advance = [&](Index bytes) {
    if (progress) progress(done += bytes, total);
  };

  OutputDirectory folder(target);
  for (const std::string& file : plan.copies) {
    copy_file(InputFile(source / file).bytes(), folder.file(file), advance);
  }
  Written written;
  for (const auto& [file, weights] : plan.weights) {
    WeightsWriter writer(folder.file(file), weights, options, advance);
    for (const OutputTensor& tensor : weights.tensors) {
      if (!tensor.compress) continue;
      const Index size = writer.write_compressed(tensor);
      const Index dense_size = tensor.values.size_in_bytes();
      if (size > dense_size) {
        throw FaultError(Status::invalid_tensor_size,
                         {file, tensor.name, outgrown(size, dense_size)});
      }
      written.layers += 1;
      written.dense_bytes += dense_size;
      written.compressed_bytes += size;
    }
    writer.finish();
  }
  // Last, so that even the hidden folder that a kill leaves has no description.
  for (const auto& [file, contents] : plan.texts) write_file(folder.file(file), contents);
  folder.commit();
  return written;
}

}  // namespace linsparse::files::checkpoint
