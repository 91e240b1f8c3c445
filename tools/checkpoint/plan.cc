#include "checkpoint/plan.h"

#include <algorithm>
#include <future>

#include "checkpoint/layers.h"
#include "checkpoint/strings.h"
#include "io/input.h"
#include "linsparse/blocks.h"
#include "linsparse/compress.h"
#include "support/arithmetic.h"

namespace linsparse::checkpoint {
namespace {

using io::Dtype;

constexpr Index kCopyBytes = Index{16} << 20;

/// Appends a band's index entries, for a band whose bytes start at `offset` in the weight.
void append_entries(const std::vector<std::int8_t>& entries, Index offset,
                    std::vector<std::uint64_t>& index) {
  for (std::size_t i = 0; i < entries.size(); i += kEntryBytes) {
    const auto entry = read_word<std::uint64_t>(&entries[i]);
    index.push_back(entry + (static_cast<std::uint64_t>(offset / 128) << 32));
  }
}

std::vector<io::PlannedTensor> header_plan(const OutputWeights& weights) {
  std::vector<io::PlannedTensor> plan;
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

/// Writes one band in the background while all cores make the next.
class WeightsWriter {
 public:
  WeightsWriter(const io::Path& path, const OutputWeights& weights, const Options& options,
                const std::function<void(Index)>& advance)
      : file_(path, header_plan(weights), weights.metadata), options_(options), advance_(advance) {}

  void write_plain(const OutputTensor& tensor) {
    constexpr Index kNotWorthAThread = Index{1} << 18;
    for (const Band band : bands(tensor.values)) {
      const io::Blob bytes = read_band(tensor.values, band, options_);
      if (tensor.values.size_in_bytes() < kNotWorthAThread) {
        append(tensor.name, bytes);
      } else {
        append_later(tensor.name, bytes);
      }
      advance_(bytes.size());
    }
  }

  /// Returns the compressed size.
  Index write_compressed(const OutputTensor& tensor) {
    const Assembly& values = tensor.values;
    const Mode mode = values.dtype == Dtype::int8 ? Mode::low : Mode::high;
    std::vector<std::uint64_t> index;
    Index size = 0;
    for (const Band band : bands(values)) {
      const io::Blob dense = read_band(values, band, options_);
      const auto* data = reinterpret_cast<const std::int8_t*>(dense.data());
      Compressed compressed = compress({data, band.rows, values.row_bytes()}, mode, options_);
      dense.drop_pages();
      append_entries(compressed.index, size, index);
      size += static_cast<Index>(compressed.weight.size());
      append_later(tensor.name, io::Blob::adopt(std::move(compressed.weight)));
      advance_(dense.size());
    }
    const std::vector<std::int64_t> info{8, 8, values.row_bytes(), values.rows(), 1};
    append(layer_of(tensor.name) + ".index", io::Blob::adopt(std::move(index)));
    append(layer_of(tensor.name) + ".info", io::Blob::adopt(info));
    return size;
  }

  void commit() {
    wait();
    file_.commit();
  }

 private:
  void append(const std::string& name, const io::Blob& bytes) {
    file_.append(name, bytes);
    bytes.drop_pages();
  }

  void append_later(const std::string& name, const io::Blob& bytes) {
    wait();
    // With both policies, the write happens in `wait` if the system has no thread to give.
    pending_ = std::async(std::launch::async | std::launch::deferred,
                          [this, name, bytes] { append(name, bytes); });
  }

  void wait() {
    if (pending_.valid()) pending_.get();
  }

  io::SafetensorsWriter file_;
  const Options& options_;
  const std::function<void(Index)>& advance_;
  std::future<void> pending_;  // Last, so that it ends before the file does.
};

void copy_file(const io::Blob& bytes, const io::Path& target,
               const std::function<void(Index)>& advance) {
  io::OutputFile file(target);
  for (Index offset = 0; offset < bytes.size(); offset += kCopyBytes) {
    const io::Blob piece = bytes.slice(offset, std::min(kCopyBytes, bytes.size() - offset));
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
    throw Error(error.status(), to_string(Fault{file, tensor.name, error.what()}));
  }
}

}  // namespace

Written write_plan(const Plan& plan, const io::Path& source, const io::Path& target,
                   const Options& options, const Progress& progress) {
  Index total = 0;
  for (const std::string& file : plan.copies) total += io::InputFile(source / file).bytes().size();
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

  io::OutputDirectory folder(target);
  for (const std::string& file : plan.copies) {
    copy_file(io::InputFile(source / file).bytes(), folder.file(file), advance);
  }
  Written written;
  for (const auto& [file, weights] : plan.weights) {
    WeightsWriter writer(folder.file(file), weights, options, advance);
    for (const OutputTensor& tensor : weights.tensors) {
      if (!tensor.compress) {
        writer.write_plain(tensor);
        continue;
      }
      const Index size = writer.write_compressed(tensor);
      const Index dense_size = tensor.values.size_in_bytes();
      if (size > dense_size) {
        throw Error(Status::invalid_tensor_size,
                    to_string(Fault{file, tensor.name, outgrown(size, dense_size)}));
      }
      written.layers += 1;
      written.dense_bytes += dense_size;
      written.compressed_bytes += size;
    }
    writer.commit();
  }
  // Last, so that even the hidden folder that a kill leaves has no description.
  for (const auto& [file, contents] : plan.texts) io::write_file(folder.file(file), contents);
  folder.commit();
  return written;
}

}  // namespace linsparse::checkpoint
