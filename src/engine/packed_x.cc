#include "engine/packed_x.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/parallel.h"

namespace linsparse::engine {
namespace {

using format::kBlockCols;

constexpr Index kRowsPerTask = 32;
constexpr double kNanosecondsPerRow = 10;

}  // namespace

PackedX::PackedX(const Activations& x, Index top_row, Index row_count,
                 const kernels::Multiplier& multiplier, int threads)
    : rows_(row_count) {
  const Index column_blocks = ceil_div(x.cols(), kBlockCols);
  const Index packed_rows = column_blocks * rows_;
  const Index value_bytes = (packed_rows + kernels::kGroupRows - 1) * kBlockCols;
  storage_ = Buffer<std::int8_t>(value_bytes + packed_rows * Index{sizeof(*sums_)});
  values_ = storage_.data();
  sums_ = reinterpret_cast<std::int32_t*>(values_ + value_bytes);

  const Index tasks = ceil_div(rows_, kRowsPerTask) * column_blocks;
  threads = thread_count(threads, tasks, static_cast<double>(packed_rows) * kNanosecondsPerRow);
  parallel_for_runs(tasks, threads, [&](Index task, int /*worker*/) {
    const Index first_row = task / column_blocks * kRowsPerTask;
    const Index first_col = task % column_blocks * kBlockCols;
    const auto rows = static_cast<int>(std::min(kRowsPerTask, rows_ - first_row));
    const auto cols = static_cast<int>(std::min<Index>(kBlockCols, x.cols() - first_col));
    const Index position = task % column_blocks * rows_ + first_row;
    std::int8_t* const values = values_ + position * kBlockCols;
    if (const Int8View* const plain = x.plain()) {
      multiplier.pack_x(&(*plain)(top_row + first_row, first_col), plain->row_stride(), rows, cols,
                        values, sums_ + position);
    } else {
      x.read(top_row + first_row, first_col, {values, rows, cols, kBlockCols, 1});
      multiplier.pack_x(values, kBlockCols, rows, cols, values, sums_ + position);
    }
  });
}

}  // namespace linsparse::engine
