#include "checkpoint/plan.h"

#include <mutex>
#include <set>
#include <utility>

#include "checkpoint/strings.h"
#include "linsparse/blocks.h"
#include "linsparse/compress.h"
#include "linsparse/files/weights.h"
#include "support/parallel.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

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

/// Each thread makes a band that fits its cache, and whichever brings the band that is due writes
/// it, while the others go on. Bands go in batches, which bounds the memory that waits for the
/// disk.
class WeightsWriter {
 public:
  WeightsWriter(SafetensorsWriter& file, const Options& options, Meter& meter,
                const OnCompressed& on_compressed)
      : file_(file),
        threads_(options.threads),
        options_(options),
        meter_(meter),
        on_compressed_(on_compressed) {
    options_.threads = 1;
    batch_limit_ = kBatchBytesPerThread * thread_count(threads_, kMostBusyThreads, 1e9);
  }

  void add(const OutputTensor& tensor) {
    std::vector<Assembly> all = bands(tensor.values, kJobBytes);
    for (Assembly& band : all) {
      batch_bytes_ += band.size_in_bytes();
      const bool is_last = &band == &all.back();
      batch_.push_back({&tensor, std::move(band), is_last});
      if (batch_bytes_ >= batch_limit_ || batch_.size() == kMostJobs) flush();
    }
  }

  void flush() {
    due_ = 0;
    const auto jobs = static_cast<Index>(batch_.size());
    parallel_for(jobs, thread_count(threads_, jobs, batch_bytes_), [&](Index number, int) {
      make(batch_[number]);
      std::unique_lock lock(mutex_);
      batch_[number].is_made = true;
      // A job stays due until it is stored, so only one thread at a time gets here.
      for (; number == due_ && number < jobs && batch_[number].is_made; number = ++due_) {
        lock.unlock();
        store(batch_[number]);
        lock.lock();
      }
    });
    std::set<const StoredTensor*> sources;
    for (const Job& job : batch_) {
      for (const Slice& slice : job.band.slices) sources.insert(slice.tensor);
    }
    for (const StoredTensor* source : sources) source->bytes.drop_pages();
    batch_.clear();
    meter_.advance(std::exchange(batch_bytes_, 0));
  }

 private:
  static constexpr Index kJobBytes = Index{1} << 20;
  static constexpr Index kBatchBytesPerThread = Index{12} << 20;
  static constexpr Index kMostBusyThreads = 32;
  static constexpr std::size_t kMostJobs = 4096;

  struct Job {
    const OutputTensor* tensor;
    Assembly band;
    bool is_last;
    bool is_made = false;
    std::vector<std::uint8_t> room = {};
    Blob bytes = {};
    std::vector<std::int8_t> index = {};
  };

  /// Fresh memory would cost a page fault for each page, and be in no cache.
  std::vector<std::uint8_t> take_room(Index size) {
    std::vector<std::uint8_t> room;
    if (const std::lock_guard lock(mutex_); !spare_rooms_.empty()) {
      room = std::move(spare_rooms_.back());
      spare_rooms_.pop_back();
    }
    room.resize(std::max<std::size_t>(room.size(), size));
    return room;
  }

  void return_room(Job& job) {
    const std::lock_guard lock(mutex_);
    if (!job.room.empty()) spare_rooms_.push_back(std::exchange(job.room, {}));
  }

  void make(Job& job) {
    if (const std::optional<Blob> stored = in_place(job.band)) {
      job.bytes = *stored;
    } else {
      job.room = take_room(job.band.size_in_bytes());
      read_into(job.band, job.room.data(), options_);
      job.bytes = Blob::borrow(job.room.data(), job.band.size_in_bytes());
    }
    check_finite(job.band, job.bytes, options_);
    if (!job.tensor->compress) return;
    const Int8View dense(reinterpret_cast<const std::int8_t*>(job.bytes.data()), job.band.shape[0],
                         row_bytes(job.band));
    Compressed compressed =
        compress(dense, job.band.dtype == Dtype::int8 ? Mode::low : Mode::high, options_);
    job.bytes = Blob::adopt(std::move(compressed.weight));
    job.index = std::move(compressed.index);
    return_room(job);
  }

  void store(Job& job) {
    const OutputTensor& tensor = *job.tensor;
    const Blob bytes = std::exchange(job.bytes, {});
    file_.append(tensor.name, bytes);
    return_room(job);
    if (!tensor.compress) return;
    append_index_entries(job.index, compressed_size_, index_);
    compressed_size_ += bytes.size();
    if (!job.is_last) return;
    file_.append(layer_of(tensor.name) + ".index", index_);
    file_.append(layer_of(tensor.name) + ".info",
                 make_info(tensor.values.dtype, tensor.values.shape).bytes());
    index_.clear();
    on_compressed_(tensor, std::exchange(compressed_size_, 0));
  }

  SafetensorsWriter& file_;
  int threads_;
  Options options_;  ///< For one job.
  Meter& meter_;
  const OnCompressed& on_compressed_;
  std::vector<Job> batch_;
  Index batch_bytes_ = 0;
  Index batch_limit_;
  std::mutex mutex_;
  std::vector<std::vector<std::uint8_t>> spare_rooms_;
  Index due_ = 0;
  Index compressed_size_ = 0;       ///< So far, of the weight that is being stored,
  std::vector<std::int8_t> index_;  ///< and its index.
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
  SafetensorsWriter file(path, header_of(weights.tensors), weights.metadata, most);
  WeightsWriter writer(file, options, meter, on_compressed);
  for (const OutputTensor& tensor : weights.tensors) writer.add(tensor);
  writer.flush();
  file.commit();
}

}  // namespace linsparse::files::checkpoint
