// Making the slices of x that meet a tile.
#pragma once

#include "kernels/generic/prefetch.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

inline void pack_x(const std::int8_t* source, std::ptrdiff_t stride, int rows, int cols,
                   std::int8_t* values, std::int32_t* row_sums) {
  const int padded_cols = (cols + 63) / 64 * 64;
  for (int row = 0; row < rows; ++row, values += format::kBlockCols) {
    const std::int8_t* from = source + row * stride;
    prefetch_bytes<format::kBlockCols>(from, format::kBlockCols);
    if (cols < padded_cols) {
      __builtin_memmove(values, from, cols);
      __builtin_memset(values + cols, 0, padded_cols - cols);
      from = values;
    }
    I16 sums = {};  // Just wide enough for 256 values.
    LINSPARSE_UNROLL
    for (int col = 0; col < format::kBlockCols; col += kVectorBytes) {
      if (col == padded_cols) break;
      const U16 pairs = load<U16>(from + col);
      store(values + col, pairs);
      sums += (I16(pairs << 8) >> 8) + (I16(pairs) >> 8);
    }
    std::int16_t total = 0;
    for (int lane = 0; lane < kVectorBytes / 2; ++lane) total += sums[lane];
    row_sums[row] = total;
  }
}

}  // namespace
}  // namespace linsparse::kernels
