// The products of x with many outliers, which vpmaddubsw cannot take as part of a line.
//
// An outlier meets one column of x and adds to one column of the sums. Both are transposed here,
// in groups of 8 rows, so that those columns are vectors. The sums stay so, in the work's scratch,
// until the last tile.
#pragma once

#include "kernels/avx2/simd.h"

#include "kernels/generic/outliers.h"
#include "kernels/generic/transpose.h"

namespace linsparse::kernels {
namespace {

constexpr int kGroupRows = 8;
constexpr int kGroupSums = kSumStride * kGroupRows;
constexpr int kGroupValues = format::kBlockCols * kGroupRows;

LINSPARSE_INLINE void transpose_x(const std::int8_t* x, int cols, std::int8_t* columns) {
  for (int col = 0; col < cols; col += kVectorBytes) {
    U8 rows[kGroupRows];
    LINSPARSE_UNROLL
    for (int i = 0; i < kGroupRows; ++i) rows[i] = load<U8>(x + i * format::kBlockCols + col);
    interleave<3>(rows);
    LINSPARSE_UNROLL
    for (int i = 0; i < kGroupRows; ++i) {
      std::int8_t* const pair = columns + (col + 2 * i) * kGroupRows;
      store(pair, _mm256_castsi256_si128(Raw(rows[i])));
      store(pair + kSegmentBytes * kGroupRows, _mm256_extracti128_si256(Raw(rows[i]), 1));
    }
  }
}

template <int Groups>
void multiply_groups(OutlierCursor outliers, int cols, const std::int8_t* x, std::int32_t* sums) {
  alignas(64) std::int8_t columns[Groups * kGroupValues];
  for (int group = 0; group < Groups; ++group) {
    transpose_x(x + group * kGroupValues, cols, columns + group * kGroupValues);
  }
  outliers.visit([&](std::size_t position, int value) __attribute__((always_inline)) {
    std::int32_t* const target = sums + row_of(position) * kGroupRows;
    const std::int8_t* const column = columns + col_of(position) * kGroupRows;
    // vpmaddwd is cheaper than vpmulld. Each lane's upper half multiplies by zero.
    const Raw weight = _mm256_set1_epi32(static_cast<std::uint16_t>(value));
    LINSPARSE_UNROLL
    for (int group = 0; group < Groups; ++group) {
      const auto bytes = load<std::int64_t>(column + group * kGroupValues);
      const Raw values = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytes));
      std::int32_t* const place = target + group * kGroupSums;
      store(place, load<U32>(place) + U32(_mm256_madd_epi16(values, weight)));
    }
  });
}

/// The sums must hold the tile's other products.
inline void multiply_outliers(const Tile& tile, const OutlierCursor& outliers, const XSlice& x,
                              Work& work) {
  constexpr int kTooFewToTranspose = 12;
  if (x.rows == 1 || tile.outlier_count <= kTooFewToTranspose) {
    return multiply_each(outliers, x, work.sums);
  }
  const int groups = (x.rows + kGroupRows - 1) / kGroupRows;
  auto* const sums = reinterpret_cast<std::int32_t*>(work.scratch);
  if (work.scratch_state == 0) __builtin_memset(sums, 0, sizeof(*sums) * groups * kGroupSums);
  work.scratch_state = 1;
  for (int group = 0; group < groups;) {
    const int count = groups - group >= 4 ? 4 : groups - group >= 2 ? 2 : 1;
    const auto multiply = count == 4   ? multiply_groups<4>
                          : count == 2 ? multiply_groups<2>
                                       : multiply_groups<1>;
    multiply(outliers, tile.cols, x.values + group * kGroupValues, sums + group * kGroupSums);
    group += count;
  }
}

inline void merge_outliers(int rows, Work& work) {
  constexpr int kColumnBytes = kGroupRows * sizeof(std::int32_t);
  if (work.scratch_state == 0) return;
  work.scratch_state = 0;
  for (int row = 0; row < rows; row += 4) {
    const std::int32_t* const source = reinterpret_cast<const std::int32_t*>(work.scratch) +
                                       row / kGroupRows * kGroupSums + row % kGroupRows;
    std::int32_t* const target = work.sums + row * kSumStride;
    for (int col = 0; col < kSumStride; col += kInt32Lanes) {
      U32 square[4];
      LINSPARSE_UNROLL
      for (int i = 0; i < 4; ++i) {
        square[i] = U32(load_two_segments(source + (col + i) * kGroupRows, 4 * kColumnBytes));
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
