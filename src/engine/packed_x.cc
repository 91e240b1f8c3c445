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
  const Index padded_rows = packed_rows + kernels::kRowPadding - 1;
  storage_ = Buffer<std::int8_t>(padded_rows * (kBlockCols + Index{sizeof(*sums_)}));
  values_ = storage_.data();
  sums_ = reinterpret_cast<std::int32_t*>(values_ + padded_rows * kBlockCols);

  const Index tasks = ceil_div(rows_, kRowsPerTask);
  threads = thread_count(threads, tasks, static_cast<double>(packed_rows) * kNanosecondsPerRow);
  parallel_for(tasks, threads, [&](Index task, int /*worker*/) {
    const Index row = top_row + task * kRowsPerTask;
    const auto rows = static_cast<int>(std::min(kRowsPerTask, top_row + rows_ - row));
    Index position = task * kRowsPerTask;
    for (Index col = 0; col < x.cols(); col += kBlockCols, position += rows_) {
      const auto cols = static_cast<int>(std::min<Index>(kBlockCols, x.cols() - col));
      std::int8_t* const values = values_ + position * kBlockCols;
      if (const Int8View* const plain = x.plain()) {
        multiplier.pack_x(&(*plain)(row, col), plain->row_stride(), rows, cols, values,
                          sums_ + position);
      } else {
        x.read(row, col, {values, rows, cols, kBlockCols, 1});
        multiplier.pack_x(values, kBlockCols, rows, cols, values, sums_ + position);
      }
    }
  });
}

}  // namespace linsparse::engine
