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
    U64 sums = {};  // Of value + 128.
    LINSPARSE_UNROLL
    for (int col = 0; col < format::kBlockCols; col += kVectorBytes) {
      if (col == padded_cols) break;
      const U8 bytes = load<U8>(from + col);
      store(values + col, bytes);
      sums += sums_of_8(bytes ^ 0x80);
    }
    std::uint64_t total = 0;
#pragma GCC unroll 1  // Or GCC takes the lanes out one by one.
    for (int lane = 0; lane < kVectorBytes / 8; ++lane) total += sums[lane];
    row_sums[row] = static_cast<int>(total) - 128 * padded_cols;
  }
}

}  // namespace
}  // namespace linsparse::kernels
