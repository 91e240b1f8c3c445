#include "engine/packed_x.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/parallel.h"

namespace linsparse::engine {
namespace {

using format::kBlockCols;
using kernels::kGroupRows;

constexpr Index kRowsPerTask = 32;
constexpr double kNanosecondsPerRow = 10;

}  // namespace

PackedX::PackedX(const Activations& x, Index top_row, const Plan& plan, const TileSource& weights,
                 int threads)
    : padded_rows_(plan.rows() == 1 ? 1 : round_up(plan.rows(), kGroupRows)) {
  const kernels::Multiplier& multiplier = *weights.kernels().multiplier;
  const bool transposes = plan.rows() > 1 &&
                          plan.rows_per_task() <= multiplier.most_transposed_rows &&
                          weights.may_have_outliers(plan.rows_per_task());
  const Index column_blocks = ceil_div(x.cols(), kBlockCols);
  const Index packed_rows = column_blocks * padded_rows_;
  const Index copy_bytes = packed_rows * kBlockCols;
  const Index copies = transposes ? 2 : 1;
  storage_ = Buffer<std::int8_t>(copies * copy_bytes + packed_rows * Index{sizeof(*sums_)});
  values_ = storage_.data();
  if (transposes) transposed_ = values_ + copy_bytes;
  sums_ = reinterpret_cast<std::int32_t*>(values_ + copies * copy_bytes);

  const Index tasks = ceil_div(plan.rows(), kRowsPerTask) * column_blocks;
  threads = thread_count(threads, tasks, static_cast<double>(packed_rows) * kNanosecondsPerRow);
  parallel_for_runs(tasks, threads, [&](Index task, int /*worker*/) {
    const Index first_row = task / column_blocks * kRowsPerTask;
    const Index first_col = task % column_blocks * kBlockCols;
    const auto rows = static_cast<int>(std::min(kRowsPerTask, plan.rows() - first_row));
    const auto cols = static_cast<int>(std::min<Index>(kBlockCols, x.cols() - first_col));
    const Index position = task % column_blocks * padded_rows_ + first_row;
    std::int8_t* const values = values_ + position * kBlockCols;
    const Int8View part =
        x.read(top_row + first_row, first_col, {values, rows, cols, kBlockCols, 1});
    multiplier.pack_x(part.data(), part.row_stride(), rows, cols, values, sums_ + position);
    for (int row = 0; transposes && row < rows; row += kGroupRows) {
      multiplier.transpose_x(values + row * kBlockCols, cols,
                             transposed_ + (position + row) * kBlockCols);
    }
  });
}

}  // namespace linsparse::engine
