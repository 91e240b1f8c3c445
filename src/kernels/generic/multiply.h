// Covering x · tileᵀ with a micro-kernel, which keeps a patch of sums, a few rows by a few vectors,
// in registers while it runs down the tile's columns.
#pragma once

#include "kernels/generic/outliers.h"
#include "kernels/generic/prefetch.h"
#include "kernels/generic/slices.h"
#include "kernels/generic/tiles.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

/// The room for a panel of a whole block, at 8 bits.
constexpr int kWidePanelBytes = kPanelRows * format::kBlockCols;

/// Where a micro-kernel starts.
struct Patch {
  const std::uint8_t* lines;  ///< At the patch's first weight row.
  std::ptrdiff_t panel_stride;
  int slabs;
  bool is_first;
  bool is_last;
  const std::int8_t* x;
  const std::uint32_t* excess;
  std::int32_t* sums;

  static LINSPARSE_INLINE Patch first(const Tile& tile, const XSlice& x, const Sums& sums) {
    return {tile.lines,    panel_bytes(tile), tile.cols / format::kSlabCols,
            sums.is_first, sums.is_last,      x.values,
            sums.excess,   sums.values};
  }

  LINSPARSE_INLINE Patch below(int rows, int x_row_bytes = format::kBlockCols) const {
    Patch patch = *this;
    patch.x += rows * x_row_bytes;
    patch.excess += rows;
    patch.sums += rows * kSumStride;
    return patch;
  }

  LINSPARSE_INLINE Patch beside(int vectors) const {
    Patch patch = *this;
    patch.lines += offset(vectors, panel_stride);
    patch.sums += vectors * kInt32Lanes;
    return patch;
  }

  /// The same patch on `room`, into which its panels are unfolded as weight + Offset.
  template <int Bits, int Offset>
  LINSPARSE_INLINE Patch unfolded(int panels, std::uint8_t* __restrict room) const {
    for (int panel = 0; panel < panels; ++panel) {
      const std::uint8_t* slab = lines + panel * panel_stride;
      std::uint8_t* target = room + panel * kWidePanelBytes;
      for (int left = slabs; left > 0; --left, slab += Bits * kLineBytes) {
        LINSPARSE_UNROLL
        for (int i = 0; i < kSlabQuads * kLineVectors; ++i, target += kVectorBytes) {
          const U8 codes = unfold<Bits>(slab + i % kLineVectors * kVectorBytes, i / kLineVectors);
          store(target, codes + std::uint8_t(Offset - kCodeOffset<Bits>));
        }
      }
    }
    return {room, kWidePanelBytes, slabs, is_first, is_last, x, excess, sums};
  }

  /// Where, in a line or in the same line of later panels, the weights of sum vector `v` lie.
  static LINSPARSE_INLINE std::ptrdiff_t offset(int v, std::ptrdiff_t stride) {
    return v / kLineVectors * stride + v % kLineVectors * kVectorBytes;
  }

  template <int Rows, int Vectors>
  LINSPARSE_INLINE void add_to_sums(U32 (&values)[Rows][Vectors]) const {
    const auto for_each = [&, first = sums ](auto use) __attribute__((always_inline)) {
      LINSPARSE_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) {
        const int row = i / Vectors;
        use(values[row][i % Vectors], row, first + row * kSumStride + i % Vectors * kInt32Lanes);
      }
    };
    if (!is_first) for_each([](U32& value, int, std::int32_t* sum) { value += load<U32>(sum); });
    if (is_last) for_each([&](U32& value, int row, std::int32_t*) { value -= excess[row]; });
    for_each([](U32& value, int, std::int32_t* sum) { store(sum, value); });
  }
};

/// A tile that holds w + offset gives sums that are too large by offset · Σx.
LINSPARSE_INLINE void add_excess(int offset, const XSlice& x, const Sums& sums) {
  const int rows = x.rows;
  std::uint32_t* __restrict const excess = sums.excess;
  const std::uint32_t kept = sums.is_first ? 0 : ~0U;
  for (int row = 0; row < rows; ++row)
    excess[row] = (excess[row] & kept) + offset * x.row_sums[row];
}

// A micro-kernel is a type with `kRows`, `kVectors`, `kXRowBytes` and `run<Rows, Vectors>(patch,
// prefetcher)`, which advances the prefetcher once a slab.

template <class Kernel, int Vectors, int Rows = Kernel::kRows>
LINSPARSE_INLINE void run_rows(int rows, const Patch& patch, Prefetcher& prefetcher) {
  if (rows == Rows) {
    Kernel::template run<Rows, Vectors>(patch, prefetcher);
  } else if constexpr (Rows > 1) {
    run_rows<Kernel, Vectors, Rows - 1>(rows, patch, prefetcher);
  }
}

template <class Kernel>
LINSPARSE_INLINE int patches_down(int rows) {
  return (rows + Kernel::kRows - 1) / Kernel::kRows;
}

/// The same weights stay in the first-level cache while all rows of x pass by. Rows are dealt
/// evenly, since a last patch of one or two would run far below the peak.
template <class Kernel, int Vectors>
LINSPARSE_INLINE void run_down(Patch patch, int rows, Prefetcher& prefetcher) {
  for (int left = patches_down<Kernel>(rows); left > 0; --left) {
    const int height =
        left == 1 ? rows : Kernel::kRows - (rows <= left * (Kernel::kRows - 1) ? 1 : 0);
    run_rows<Kernel, Vectors>(height, patch, prefetcher);
    patch = patch.below(height, Kernel::kXRowBytes);
    rows -= height;
  }
}

template <int Count>
struct Constant {
  static constexpr int kValue = Count;
};

/// Calls `use(patch, first weight row, Constant<vectors>)` across a tile: for `Vectors` at a time,
/// and then for the panels that are left.
template <int Vectors, class Use>
LINSPARSE_INLINE void for_each_column_of_patches(const Tile& tile, const Patch& first, Use use) {
  const int vectors = tile.panels * kLineVectors;
  int v = 0;
  for (; v + Vectors <= vectors; v += Vectors)
    use(first.beside(v), v * kInt32Lanes, Constant<Vectors>());
  if constexpr (Vectors > kLineVectors) {
    for (; v < vectors; v += kLineVectors)
      use(first.beside(v), v * kInt32Lanes, Constant<kLineVectors>());
  }
}

/// Spreads a lookahead over all the slabs that a tile's patches go through.
template <class Kernel>
LINSPARSE_INLINE Prefetcher spread(Lookahead lookahead, const Tile& tile, int rows) {
  const int across = (tile.panels * kLineVectors + Kernel::kVectors - 1) / Kernel::kVectors;
  return {lookahead, across * patches_down<Kernel>(rows) * (tile.cols / format::kSlabCols)};
}

/// Multiplies the lines as they lie, without the outliers.
template <class Kernel>
void multiply_lines(const Tile& tile, const XSlice& x, const Sums& sums, Lookahead lookahead) {
  Prefetcher prefetcher = spread<Kernel>(lookahead, tile, x.rows);
  for_each_column_of_patches<Kernel::kVectors>(
      tile, Patch::first(tile, x, sums), [&](const Patch& patch, int /*first_row*/, auto vectors) {
        run_down<Kernel, vectors.kValue>(patch, x.rows, prefetcher);
      });
}

/// The outliers take a share of the prefetching, so that memory is never idle.
template <void (*MultiplyLines)(const Tile&, const XSlice&, const Sums&, Lookahead)>
LINSPARSE_INLINE void multiply_with_outliers(const Tile& tile, const XSlice& x, Sums& sums,
                                             Lookahead lookahead) {
  const int share = min(lookahead.size / 2, 16 * tile.outlier_count / x.rows);
  const int rest = lookahead.size - share;
  MultiplyLines(tile, x, sums, {lookahead.start, rest});
  if (tile.outlier_count > 0) multiply_outliers(tile, x, sums, {lookahead.start + rest, share});
}

// An instruction set's `Lines` has `multiply<Bits>`, and the constants below.

template <class Lines>
void multiply(const Tile& tile, const XSlice& x, Sums& sums, Lookahead lookahead) {
  if (tile.bits == 4) {
    Lines::template multiply<4>(tile, x, sums, lookahead);
  } else if (tile.bits == 5) {
    Lines::template multiply<5>(tile, x, sums, lookahead);
  } else {
    Lines::template multiply<kWideBits>(tile, x, sums, lookahead);
  }
  if (sums.is_last) merge_outliers(sums);
}

template <class Lines>
constexpr Multiplier make_multiplier() {
  return {
      pack<Lines::kWideOffset>, narrow<Lines::kWideOffset>, pack_x, transpose_x, multiply<Lines>,
      Lines::kNarrowFromRows,   Lines::kMostTransposedRows};
}

}  // namespace
}  // namespace linsparse::kernels
