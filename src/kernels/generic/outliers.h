// The products of x with a narrow tile's outliers.
//
// An outlier meets one column of x and adds to one column of the sums. Both are transposed, 8 rows
// at a time, so that those columns are vectors.
#pragma once

#include "kernels/generic/prefetch.h"
#include "kernels/generic/transpose.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kGroupSums = kSumStride * kGroupRows;
constexpr int kGroupValues = format::kBlockCols * kGroupRows;

/// Calls `use(row, col, value)` for each, with a prefetch after every few.
template <class Use>
LINSPARSE_INLINE void for_each_outlier(const Tile& tile, Lookahead lookahead, Use use) {
  constexpr int kBurst = 4;
  const Outlier* outlier = tile.outliers;
  const Outlier* const end = outlier + tile.outlier_count;
  Prefetcher prefetcher(lookahead, tile.outlier_count / kBurst + 1);
  for (; end - outlier >= kBurst; outlier += kBurst) {
    prefetcher.advance<1>();
    // Rows are read first: they are the stores' addresses, for which later loads may have to wait.
    std::size_t rows[kBurst];
    LINSPARSE_UNROLL
    for (int i = 0; i < kBurst; ++i) rows[i] = outlier[i].row;
    LINSPARSE_UNROLL
    for (int i = 0; i < kBurst; ++i) use(rows[i], outlier[i].col, outlier[i].value);
  }
  for (; outlier < end; ++outlier) use(outlier->row, outlier->col, outlier->value);
}

inline void multiply_one_row(const Tile& tile, const std::int8_t* x, std::int32_t* sums,
                             Lookahead lookahead) {
  for_each_outlier(
      tile, lookahead,
      [&](std::size_t row, std::size_t col, std::int8_t value)
          __attribute__((always_inline)) { sums[row] += value * x[col]; });
}

template <int Groups>
void multiply_groups(const Tile& tile, const std::int8_t* x, std::int32_t* sums,
                     Lookahead lookahead) {
  for_each_outlier(
      tile, lookahead,
      [&](std::size_t row, std::size_t col, std::int8_t value) __attribute__((always_inline)) {
        LINSPARSE_UNROLL
        for (int group = 0; group < Groups; ++group) {
          add_8_products(sums + group * kGroupSums + row * kGroupRows,
                         x + group * kGroupValues + col * kGroupRows, value);
        }
      });
}

/// The sums must hold the tile's other products.
inline void multiply_outliers(const Tile& tile, const XSlice& x, Sums& sums, Lookahead lookahead) {
  constexpr int kTooFewToTranspose = 3;
  const int rows = x.rows;
  if (rows == 1) return multiply_one_row(tile, x.values, sums.values, lookahead);
  if (x.transposed == nullptr || tile.outlier_count <= kTooFewToTranspose) {
    for (int i = 0; i < tile.outlier_count; ++i) {
      const Outlier outlier = tile.outliers[i];
      std::int32_t* const column = sums.values + outlier.row;
      for (int row = 0; row < rows; ++row) {
        column[row * kSumStride] +=
            outlier.value * x.values[row * format::kBlockCols + outlier.col];
      }
    }
    return;
  }
  const int groups = (rows + kGroupRows - 1) / kGroupRows;
  if (sums.transposed_rows == 0) {
    __builtin_memset(sums.transposed, 0, sizeof(std::int32_t) * groups * kGroupSums);
    sums.transposed_rows = rows;
  }
  for (int group = 0; group < groups; lookahead.size = 0) {
    const int count = groups - group >= 4 ? 4 : groups - group >= 2 ? 2 : 1;
    (count == 4   ? multiply_groups<4>
     : count == 2 ? multiply_groups<2>
                  : multiply_groups<1>)(tile, x.transposed + group * kGroupValues,
                                        sums.transposed + group * kGroupSums, lookahead);
    group += count;
  }
}

inline void merge_outliers(const Sums& sums) {
  constexpr int kColumnBytes = kGroupRows * sizeof(std::int32_t);
  for (int row = 0; row < sums.transposed_rows; row += 4) {
    const std::int32_t* const source =
        sums.transposed + row / kGroupRows * kGroupSums + row % kGroupRows;
    std::int32_t* const target = sums.values + row * kSumStride;
    for (int col = 0; col < kSumStride; col += kInt32Lanes) {
      U32 square[4];
      LINSPARSE_UNROLL
      for (int i = 0; i < 4; ++i) {
        square[i] =
            U32(load_segments(source + (col + i) * kGroupRows, 4 * kColumnBytes, 8 * kColumnBytes));
      }
      interleave<2>(square);
      LINSPARSE_UNROLL
      for (int i = 0; i < 4; ++i) {
        std::int32_t* const place = target + i * kSumStride + col;
        store(place, load<U32>(place) + square[i]);
      }
    }
  }
}

}  // namespace
}  // namespace linsparse::kernels
