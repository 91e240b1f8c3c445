#include "engine/driver.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "engine/packed_x.h"
#include "engine/plan.h"
#include "support/parallel.h"

namespace linsparse::engine {
namespace {

using kernels::kSumStride;

constexpr double kNanosecondsPerRowAndTile = 70;
constexpr Index kBandBytes = Index{4} << 20;

/// One thread's memory, which is allocated when it takes its first task.
class Worker {
 public:
  /// Returns the task's sums. No task may have more than `most_rows`.
  std::int32_t* run(const Task& task, int most_rows, const PackedX& x, const TileSource& weights) {
    if (memory_.data() == nullptr) allocate(most_rows);
    auto& [work, scratch] = *state_;
    const Index strip_start = task.strip * weights.grid().blocks_per_strip();
    for (Index block = task.first_block; block < task.end_block; ++block) {
      work.is_first = block == task.first_block;
      work.is_last = block + 1 == task.end_block;
      weights.multiply(block, x.slice(block - strip_start, task.first_row, task.rows), work,
                       scratch);
    }
    return work.sums;
  }

 private:
  /// It is written for every tile, so it shares no cache line with another thread's.
  struct State {
    kernels::Work work;
    TileScratch scratch;
  };

  void allocate(int most_rows) {
    constexpr Index kWord = sizeof(std::int32_t);
    const Index rows = round_up(most_rows, kernels::kRowPadding);
    const Index sum_bytes = rows * kSumStride * kWord;
    const Index scratch_bytes = std::max<Index>(sum_bytes, kernels::kLeastScratchBytes);
    memory_ = Buffer<std::uint8_t>(Index{sizeof(State)} + scratch_bytes + sum_bytes + rows * kWord);
    state_ = new (memory_.data()) State;
    kernels::Work& work = state_->work;
    work.scratch = memory_.data() + sizeof(State);
    work.sums = reinterpret_cast<std::int32_t*>(work.scratch + scratch_bytes);
    work.excess = reinterpret_cast<std::uint32_t*>(work.sums + rows * kSumStride);
  }

  Buffer<std::uint8_t> memory_;
  State* state_ = nullptr;
};

/// Columns past n hold whatever was there before, so their sums may overflow.
std::int32_t wrapping_sum(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::int32_t>(a + b);
}

/// Adds up the sums of the tasks that share a part of the output.
class SharedSums {
 public:
  /// Returns true to the last of `splits` tasks, whose `sums` then hold the total.
  bool add(std::int32_t* sums, Index count, Index splits) {
    const std::lock_guard lock(mutex_);
    if (arrived_++ == 0) {
      total_.assign(sums, sums + count);
      return false;
    }
    const bool is_last = arrived_ == splits;
    std::transform(sums, sums + count, total_.data(), is_last ? sums : total_.data(), wrapping_sum);
    return is_last;
  }

 private:
  std::mutex mutex_;
  std::vector<std::int32_t> total_;
  Index arrived_ = 0;
};

void multiply_band(const Activations& x, Index first_row, Index rows, const TileSource& weights,
                   int requested_threads, const Finish& finish) {
  const format::Grid& grid = weights.grid();
  const double whole_tiles =
      static_cast<double>(grid.padded_n() * grid.padded_k()) / format::kBlockBytes;
  const double nanoseconds = whole_tiles * (weights.nanoseconds_per_tile() +
                                            static_cast<double>(rows) * kNanosecondsPerRowAndTile);
  const int threads = thread_count(requested_threads, grid.blocks() * rows, nanoseconds);
  const Plan plan(grid, rows, threads);
  const PackedX packed(x, first_row, rows, *weights.kernels().multiplier, threads);

  Worker first_worker;  // Apart, so that one thread allocates no vector.
  std::vector<Worker> other_workers(threads - 1);
  std::vector<SharedSums> shared(plan.splits() > 1 ? plan.output_parts() : 0);
  parallel_for(plan.tasks(), threads, [&](Index number, int place) {
    Worker& worker = place == 0 ? first_worker : other_workers[place - 1];
    const Task task = plan.task(number);
    std::int32_t* const sums = worker.run(task, plan.rows_per_task(), packed, weights);
    if (shared.empty() ||
        shared[task.output_part].add(sums, Index{task.rows} * kSumStride, plan.splits())) {
      finish({task.strip, first_row + task.first_row, task.rows, sums});
    }
  });
}

}  // namespace

void multiply(const Activations& x, const TileSource& weights, int threads, const Finish& finish) {
  const Index most_rows =
      std::max<Index>(Plan::kMaxRows, kBandBytes / round_up(x.cols(), format::kBlockCols));
  for_each_band(x.rows(), most_rows, [&](Index first_row, Index rows) {
    multiply_band(x, first_row, rows, weights, threads, finish);
  });
}

}  // namespace linsparse::engine
