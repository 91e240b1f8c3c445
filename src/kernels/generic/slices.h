// Making the slices of x that meet a tile.
#pragma once

#include "kernels/generic/transpose.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int padded(int cols) { return (cols + 63) / 64 * 64; }

inline void pack_x(const std::int8_t* source, std::ptrdiff_t stride, int rows, int cols,
                   std::int8_t* values, std::int32_t* row_sums) {
  const int padded_cols = padded(cols);
  for (int row = 0; row < rows; ++row, values += format::kBlockCols) {
    const std::int8_t* from = source + row * stride;
    if (cols < padded_cols) {
      __builtin_memmove(values, from, cols);
      __builtin_memset(values + cols, 0, padded_cols - cols);
      from = values;
    }
    I16 sums = {};  // Just wide enough for 256 values.
    for (int col = 0; col < padded_cols; col += kVectorBytes) {
      const U16 pairs = load<U16>(from + col);
      store(values + col, pairs);
      sums += (I16(pairs << 8) >> 8) + (I16(pairs) >> 8);
    }
    std::int16_t total = 0;
    for (int lane = 0; lane < kVectorBytes / 2; ++lane) total += sums[lane];
    row_sums[row] = total;
  }
}

inline void transpose_x(const std::int8_t* values, int cols, std::int8_t* transposed) {
  for (int col = 0; col < padded(cols); col += kVectorBytes) {
    U8 rows[kGroupRows];
    LINSPARSE_UNROLL
    for (int i = 0; i < kGroupRows; ++i) rows[i] = load<U8>(values + i * format::kBlockCols + col);
    interleave<3>(rows);
    LINSPARSE_UNROLL
    for (int i = 0; i < kGroupRows; ++i) {
      store_segments(transposed + (col + 2 * i) * kGroupRows, kSegmentBytes * kGroupRows, rows[i]);
    }
  }
}

}  // namespace
}  // namespace linsparse::kernels
