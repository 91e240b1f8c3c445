#include "checkpoint/convert/writer.h"

#include <deque>
#include <list>
#include <mutex>
#include <set>
#include <utility>

#include "linsparse/blocks.h"
#include "linsparse/compress.h"
#include "linsparse/files/weights.h"
#include "support/parallel.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr Index kJobBytes = Index{1} << 20;
constexpr Index kBatchBytesPerThread = Index{12} << 20;
constexpr Index kMostBusyThreads = 32;
constexpr std::size_t kMostJobs = 4096;
constexpr std::size_t kMostOpenFiles = 16;

struct OpenFile;

/// One chunk of one tensor.
struct Job {
  OpenFile* file;
  const OutputTensor* tensor;
  LazyTensor chunk;
  bool is_last = false;
  bool is_made = false;
  std::vector<std::uint8_t> buffer = {};
  Blob bytes = {};
  std::vector<std::int8_t> index = {};
};

struct OpenFile {
  OpenFile(const std::string& file, const OutputWeights& weights, OutputDirectory& output,
           Permissions max_mode)
      : name(file),
        tensors(weights.tensors),
        writer(output.file(file), header_of(tensors), weights.metadata, max_mode) {}

  /// None at the end.
  std::optional<Job> next_job() {
    while (waiting.empty()) {
      if (tensors_begun == tensors.size()) return {};
      const std::vector<LazyTensor> all = chunks(tensors[tensors_begun++].values, kJobBytes);
      waiting.assign(all.begin(), all.end());
    }
    Job job{this, &tensors[tensors_begun - 1], std::move(waiting.front()), waiting.size() == 1};
    waiting.pop_front();
    bytes_begun += job.chunk.size_in_bytes();
    return job;
  }

  const std::string& name;
  const std::vector<OutputTensor>& tensors;
  SafetensorsWriter writer;
  std::size_t tensors_begun = 0;
  Index bytes_begun = 0;
  std::deque<LazyTensor> waiting;
  Index compressed_size = 0;       ///< So far, of the weight that is being stored,
  std::vector<std::int8_t> index;  ///< and its index.
};

/// Each thread makes a chunk that fits its cache, and whichever brings the chunk that is due writes
/// it, while the others go on. Chunks go in batches, which bounds the memory that waits for the
/// disk.
class ChunkWriter {
 public:
  ChunkWriter(const Options& options, Meter& meter, const OnCompressed& on_compressed)
      : threads_(options.threads),
        options_(options),
        meter_(meter),
        on_compressed_(on_compressed),
        batch_limit_(kBatchBytesPerThread * thread_count(threads_, kMostBusyThreads, 1e9)) {
    options_.threads = 1;
  }

  void add(Job job) {
    batch_bytes_ += job.chunk.size_in_bytes();
    batch_.push_back(std::move(job));
    if (batch_bytes_ >= batch_limit_ || batch_.size() == kMostJobs) flush();
  }

  void flush() {
    due_ = 0;
    const auto tasks = static_cast<Index>(batch_.size()) + 1;
    parallel_for(tasks, thread_count(threads_, tasks, batch_bytes_), [&](Index task, int) {
      // Dropping the last batch's pages takes long enough to be a task among the others.
      task == 0 ? drop_pages() : run(task - 1);
    });
    for (const Job& job : batch_) {
      for (const Piece& piece : job.chunk.pieces) fetched_.insert(piece.tensor);
    }
    batch_.clear();
    meter_.advance(std::exchange(batch_bytes_, 0));
  }

  void drop_pages() {
    for (const StoredTensor* source : std::exchange(fetched_, {})) source->bytes.drop_pages();
  }

 private:
  void run(std::size_t number) {
    make(batch_[number]);
    std::unique_lock lock(mutex_);
    batch_[number].is_made = true;
    // A job stays due until it is stored, so only one thread at a time gets here.
    for (; number == due_ && number < batch_.size() && batch_[number].is_made; number = ++due_) {
      lock.unlock();
      store(batch_[number]);
      lock.lock();
    }
  }

  /// Fresh memory would cost a page fault for each page, and be in no cache.
  std::vector<std::uint8_t> take_buffer(Index size) {
    std::vector<std::uint8_t> buffer;
    if (const std::lock_guard lock(mutex_); !spare_buffers_.empty()) {
      buffer = std::move(spare_buffers_.back());
      spare_buffers_.pop_back();
    }
    buffer.resize(std::max<std::size_t>(buffer.size(), size));
    return buffer;
  }

  void return_buffer(Job& job) {
    const std::lock_guard lock(mutex_);
    if (!job.buffer.empty()) spare_buffers_.push_back(std::exchange(job.buffer, {}));
  }

  void make(Job& job) {
    const LazyTensor& chunk = job.chunk;
    if (const std::optional<Blob> stored = in_place(chunk)) {
      job.bytes = *stored;
    } else {
      job.buffer = take_buffer(chunk.size_in_bytes());
      read_into(chunk, job.buffer.data(), options_);
      job.bytes = Blob::borrow(job.buffer.data(), chunk.size_in_bytes());
    }
    check_finite(chunk, job.bytes, options_);
    if (!job.tensor->compress) return;
    const Int8View dense(reinterpret_cast<const std::int8_t*>(job.bytes.data()), chunk.shape[0],
                         chunk.row_bytes());
    Compressed compressed =
        compress(dense, chunk.dtype == Dtype::int8 ? Mode::low : Mode::high, options_);
    job.bytes = Blob::adopt(std::move(compressed.weight));
    job.index = std::move(compressed.index);
    return_buffer(job);
  }

  void store(Job& job) {
    OpenFile& file = *job.file;
    const auto& [name, values, compress] = *job.tensor;
    const Blob bytes = std::exchange(job.bytes, {});
    file.writer.append(name.text(), bytes);
    return_buffer(job);
    if (!compress) return;
    append_index_entries(job.index, file.compressed_size, file.index);
    file.compressed_size += bytes.size();
    if (!job.is_last) return;
    file.writer.append(name.with(Role::index).text(), file.index);
    file.writer.append(name.with(Role::info).text(), make_info(values.dtype, values.shape).bytes());
    file.index.clear();
    on_compressed_(file.name, *job.tensor, std::exchange(file.compressed_size, 0));
  }

  int threads_;
  Options options_;  ///< For one job.
  Meter& meter_;
  const OnCompressed& on_compressed_;
  Index batch_limit_;
  std::vector<Job> batch_;
  Index batch_bytes_ = 0;
  std::mutex mutex_;
  std::vector<std::vector<std::uint8_t>> spare_buffers_;
  std::size_t due_ = 0;
  std::set<const StoredTensor*> fetched_;
};

}  // namespace

void write_weights(const Plan& plan, OutputDirectory& output, Permissions max_mode,
                   const Options& options, Meter& meter, const OnCompressed& on_compressed) {
  ChunkWriter writer(options, meter, on_compressed);
  for (auto next = plan.weights.begin(); next != plan.weights.end();) {
    std::list<OpenFile> files;
    std::vector<OpenFile*> unfinished;
    for (; next != plan.weights.end() && files.size() < kMostOpenFiles; ++next) {
      unfinished.push_back(&files.emplace_back(next->first, next->second, output, max_mode));
    }
    // Ranks keep in step, so that each row of a row-parallel weight is fetched only once.
    const auto is_behind = [](OpenFile* a, OpenFile* b) { return a->bytes_begun < b->bytes_begun; };
    while (!unfinished.empty()) {
      const auto laggard = std::min_element(unfinished.begin(), unfinished.end(), is_behind);
      if (std::optional<Job> job = (*laggard)->next_job()) {
        writer.add(*std::move(job));
      } else {
        unfinished.erase(laggard);
      }
    }
    writer.flush();
    for (OpenFile& file : files) file.writer.commit();
  }
  writer.drop_pages();
}

}  // namespace linsparse::files::checkpoint
