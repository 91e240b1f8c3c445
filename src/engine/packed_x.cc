#include "engine/packed_x.h"

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"
#include "support/parallel.h"

namespace linsparse::engine {
namespace {

using format::kBlockCols;

constexpr Index kRowsPerTask = 64;
constexpr double kNanosecondsPerRow = 25;

std::int32_t sum_of_row(const std::int8_t* values) {
  std::int16_t sum = 0;  // Just wide enough, and quicker to vectorise than int32.
  for (int col = 0; col < kBlockCols; ++col) sum = static_cast<std::int16_t>(sum + values[col]);
  return sum;
}

}  // namespace

PackedX::PackedX(const Activations& x, Index top_row, Index row_count, int threads)
    : rows_(row_count) {
  const Index column_blocks = ceil_div(x.cols(), kBlockCols);
  const Index packed_rows = column_blocks * rows_;
  // The outlier kernel reads whole groups of rows, and drops the sums of those it was not given.
  constexpr Index kOverread = Index{kernels::kOutlierLanes - 1} * kBlockCols;
  values_ = Buffer<std::int8_t>(packed_rows * kBlockCols + kOverread);
  sums_ = Buffer<std::int32_t>(packed_rows);
  std::memset(values_.data() + packed_rows * kBlockCols, 0, kOverread);

  const Index tasks = ceil_div(rows_, kRowsPerTask) * column_blocks;
  threads = thread_count(threads, tasks, static_cast<double>(packed_rows) * kNanosecondsPerRow);
  parallel_for_runs(tasks, threads, [&](Index task, int /*worker*/) {
    const Index first_row = task / column_blocks * kRowsPerTask;
    const Index first_col = task % column_blocks * kBlockCols;
    const Index rows = std::min(kRowsPerTask, rows_ - first_row);
    const Index cols = std::min<Index>(kBlockCols, x.cols() - first_col);
    const Index position = task % column_blocks * rows_ + first_row;
    const MatrixView<std::int8_t> packed(values_.data() + position * kBlockCols, rows, kBlockCols);
    if (cols < kBlockCols) std::memset(packed.data(), 0, rows * kBlockCols);
    x.read(top_row + first_row, first_col, packed.block(0, 0, rows, cols));
    for (Index row = 0; row < rows; ++row)
      sums_.data()[position + row] = sum_of_row(&packed(row, 0));
  });
}

}  // namespace linsparse::engine
