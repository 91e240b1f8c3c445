// The products of x with a narrow tile's outliers.
//
// An outlier meets one column of x and adds to one column of the sums. Both are transposed here,
// 8 rows at a time, so that those columns are vectors.
#pragma once

#include "kernels/generic/prefetch.h"
#include "kernels/generic/transpose.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kLaneGroupSums = kSumStride * kOutlierLanes;

/// Calls `use(row, col, value)` for each, with a prefetch after every few.
template <class Use>
LINSPARSE_INLINE void for_each_outlier(const Tile& tile, Lookahead lookahead, Use use) {
  constexpr int kBurst = 4;
  const Outlier* outlier = tile.outliers;
  const Outlier* const end = outlier + tile.outlier_count;
  Prefetcher prefetcher(lookahead, tile.outlier_count / kBurst + 1);
  for (; end - outlier >= kBurst; outlier += kBurst) {
    prefetcher.advance<2>();
    // Rows are read first: they are the stores' addresses, for which later loads may have to wait.
    std::size_t rows[kBurst];
    LINSPARSE_UNROLL
    for (int i = 0; i < kBurst; ++i) rows[i] = outlier[i].row;
    LINSPARSE_UNROLL
    for (int i = 0; i < kBurst; ++i) use(rows[i], outlier[i].col, outlier[i].value);
  }
  for (; outlier < end; ++outlier) use(outlier->row, outlier->col, outlier->value);
}

LINSPARSE_INLINE void transpose_x(const std::int8_t* x, int cols,
                                  std::int8_t (*columns)[kOutlierLanes]) {
  for (int col = 0; col < cols; col += kVectorBytes) {
    U8 rows[kOutlierLanes];
    LINSPARSE_UNROLL
    for (int i = 0; i < kOutlierLanes; ++i) rows[i] = load<U8>(x + i * format::kBlockCols + col);
    interleave<3>(rows);
    LINSPARSE_UNROLL
    for (int i = 0; i < kOutlierLanes; ++i) {
      store_segments(columns[col + 2 * i], kSegmentBytes * kOutlierLanes, rows[i]);
    }
  }
}

template <int Groups>
void multiply_lane_groups(const Tile& tile, const std::int8_t* x, std::int32_t* outlier_sums,
                          Lookahead lookahead) {
  alignas(64) std::int8_t columns[Groups][format::kBlockCols][kOutlierLanes];
  for (int group = 0; group < Groups; ++group) {
    transpose_x(x + group * kOutlierLanes * format::kBlockCols, tile.cols, columns[group]);
  }
  for_each_outlier(
      tile, lookahead,
      [&](std::size_t row, std::size_t col, std::int8_t value) __attribute__((always_inline)) {
        std::int32_t* const sums = outlier_sums + row * kOutlierLanes;

        LINSPARSE_UNROLL
        for (int group = 0; group < Groups; ++group) {
          add_8_products(sums + group * kLaneGroupSums, columns[group][col], value);
        }
      });
}

inline void multiply_outliers(const Tile& tile, const XSlice& x, std::int32_t* sums,
                              std::int32_t* outlier_sums, Lookahead lookahead) {
  if (x.rows == 1) {
    const std::int8_t* const values = x.values;
    for_each_outlier(
        tile, lookahead,
        [&](std::size_t row, std::size_t col, std::int8_t value)
            __attribute__((always_inline)) { sums[row] += value * values[col]; });
    return;
  }
  for (int row = 0; row < x.rows; lookahead.size = 0) {
    const std::int8_t* const values = x.values + row * format::kBlockCols;
    std::int32_t* const group_sums = outlier_sums + row * kSumStride;
    if (x.rows - row > 3 * kOutlierLanes) {
      multiply_lane_groups<4>(tile, values, group_sums, lookahead);
      row += 4 * kOutlierLanes;
    } else if (x.rows - row > kOutlierLanes) {
      multiply_lane_groups<2>(tile, values, group_sums, lookahead);
      row += 2 * kOutlierLanes;
    } else {
      multiply_lane_groups<1>(tile, values, group_sums, lookahead);
      row += kOutlierLanes;
    }
  }
}

inline void merge_outliers(const std::int32_t* outlier_sums, int rows, std::int32_t* sums) {
  constexpr int kColumnBytes = kOutlierLanes * sizeof(std::int32_t);
  for (int row = 0; row < rows; row += 4) {
    const std::int32_t* const source =
        outlier_sums + row / kOutlierLanes * kLaneGroupSums + row % kOutlierLanes;
    for (int col = 0; col < kSumStride; col += kInt32Lanes) {
      U32 square[4];
      LINSPARSE_UNROLL
      for (int i = 0; i < 4; ++i) {
        square[i] = U32(
            load_segments(source + (col + i) * kOutlierLanes, 4 * kColumnBytes, 8 * kColumnBytes));
      }
      interleave<2>(square);
      LINSPARSE_UNROLL
      for (int i = 0; i < 4; ++i) {
        std::int32_t* const target = sums + (row + i) * kSumStride + col;
        store(target, load<U32>(target) + square[i]);
      }
    }
  }
}

}  // namespace
}  // namespace linsparse::kernels
