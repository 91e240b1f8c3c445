// Covering x · tileᵀ with a micro-kernel, which keeps a few rows by a few vectors of sums in
// registers while it runs down the tile's columns.
#pragma once

#include "kernels/generic/outliers.h"
#include "kernels/generic/prefetch.h"
#include "kernels/generic/tiles.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

/// One micro-kernel call's share of the work.
struct Patch {
  const std::uint8_t* lines;  ///< At the patch's first weight row.
  std::ptrdiff_t panel_bytes;
  const std::int8_t* x;
  const std::int32_t* row_sums;
  std::int32_t* sums;

  /// Where, in a line or in the same line of later panels, the weights of sum vector `v` lie.
  LINSPARSE_INLINE std::ptrdiff_t offset(int v) const {
    return v / kLineVectors * panel_bytes + v % kLineVectors * kVectorBytes;
  }

  /// Weights are stored as w + Offset, so sums start at −Offset · Σx.
  template <int Offset>
  LINSPARSE_INLINE U32 initial_sums(int row) const {
    return U32{} + static_cast<std::uint32_t>(-Offset * row_sums[row]);
  }

  LINSPARSE_INLINE void add_to_sums(int row, int v, U32 values) const {
    *reinterpret_cast<U32*>(sums + row * kSumStride + v * kInt32Lanes) += values;
  }
};

// A micro-kernel is a type with `kNarrow`, `kRows`, `kVectors`, `kXRowBytes`, `kLinesPerPrefetch`
// and `run<Rows, Vectors>(patch, prefetcher)`.

template <class Kernel, int Vectors, int Rows = Kernel::kRows>
LINSPARSE_INLINE void run_rows(int rows, const Patch& patch, Prefetcher& prefetcher) {
  if (rows == Rows) {
    Kernel::template run<Rows, Vectors>(patch, prefetcher);
  } else if constexpr (Rows > 1) {
    run_rows<Kernel, Vectors, Rows - 1>(rows, patch, prefetcher);
  }
}

/// The weights of a few panels stay in the first-level cache while all rows of x pass by.
template <class Kernel>
void multiply_with(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead) {
  constexpr int kPatchCols = Kernel::kVectors * kInt32Lanes;
  const int cols = tile.panels * kPanelRows;
  const int panel_bytes = kPanelRows * tile.cols / (Kernel::kNarrow ? 2 : 1);
  // Rows are dealt evenly, since a last patch of one or two would run far below the peak.
  const int row_groups = (x.rows + Kernel::kRows - 1) / Kernel::kRows;
  const int least_rows = x.rows / row_groups;
  const int longer_groups = x.rows % row_groups;
  const int patches = row_groups * ((cols + kPatchCols - 1) / kPatchCols);
  Prefetcher prefetcher(lookahead, patches * panel_bytes / kLineBytes / Kernel::kLinesPerPrefetch);

  for (int col = 0; col < cols;) {
    const bool is_whole = kPatchCols <= kPanelRows || cols - col >= kPatchCols;
    Patch patch = {tile.lines + col / kPanelRows * panel_bytes + col % kPanelRows * kQuad,
                   panel_bytes, x.values, x.row_sums, sums + col};
    for (int group = 0; group < row_groups; ++group) {
      const int rows = least_rows + (group < longer_groups ? 1 : 0);
      if (is_whole) {
        run_rows<Kernel, Kernel::kVectors>(rows, patch, prefetcher);
      } else if constexpr (kPatchCols > kPanelRows) {
        run_rows<Kernel, kLineVectors>(rows, patch, prefetcher);
      }
      patch.x += rows * Kernel::kXRowBytes;
      patch.row_sums += rows;
      patch.sums += rows * kSumStride;
    }
    col += is_whole ? kPatchCols : kPanelRows;
  }
}

using MultiplyFunction = decltype(Multiplier::multiply);

template <MultiplyFunction Wide, MultiplyFunction Narrow>
void multiply(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead) {
  (tile.narrow ? Narrow : Wide)(tile, x, sums, lookahead);
}

template <std::uint8_t WideOffset, MultiplyFunction Wide, MultiplyFunction Narrow>
constexpr Multiplier make_multiplier(int narrow_from_rows, int widen_from_rows) {
  return {pack<WideOffset>,  narrow<WideOffset>, widen<WideOffset>, multiply<Wide, Narrow>,
          multiply_outliers, merge_outliers,     narrow_from_rows,  widen_from_rows};
}

}  // namespace
}  // namespace linsparse::kernels
