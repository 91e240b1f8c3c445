// Covering x · tileᵀ with a micro-kernel, which keeps a patch of sums, a few rows by a few vectors,
// in registers while it runs down the tile's columns.
#pragma once

#include "kernels/generic/folding.h"
#include "kernels/generic/prefetch.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

/// Where, in a line or in the same line of later panels, the weights of sum vector `v` lie.
constexpr std::ptrdiff_t vector_offset(int v, std::ptrdiff_t panel_stride) {
  return v / kLineVectors * panel_stride + v % kLineVectors * kVectorBytes;
}

/// Where a micro-kernel starts.
struct Patch {
  const std::uint8_t* lines;  ///< At the patch's first weight row.
  std::ptrdiff_t panel_stride;
  int slabs;
  const std::int8_t* x;
  std::int32_t* sums;
  const std::uint32_t* excess;
  const Work& work;

  LINSPARSE_INLINE void move_down(int rows, int x_row_bytes) {
    x += rows * x_row_bytes;
    sums += rows * kSumStride;
    excess += rows;
  }

  template <int Rows, int Vectors>
  LINSPARSE_INLINE void add_to_sums(U32 (&values)[Rows][Vectors]) const {
    const auto for_each = [&](auto use) __attribute__((always_inline)) {
      LINSPARSE_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) {
        const int row = i / Vectors;
        use(values[row][i % Vectors], row, sums + row * kSumStride + i % Vectors * kInt32Lanes);
      }
    };
    if (!work.is_first)
      for_each([](U32& value, int, std::int32_t* sum) { value += load<U32>(sum); });
    if (work.is_last) for_each([&](U32& value, int row, std::int32_t*) { value -= excess[row]; });
    for_each([](U32& value, int, std::int32_t* sum) { store(sum, value); });
  }
};

// A micro-kernel is a type with `kRows`, `kVectors`, `kXRowBytes` and `run<Rows, Vectors>(patch,
// prefetcher)`, which advances the prefetcher once a slab. They are inlined into the loops below,
// because passing a patch through memory stalls the pipeline for a twentieth of a small patch.

template <class Kernel, int Vectors, int Rows = Kernel::kRows>
LINSPARSE_INLINE void run_rows(int rows, const Patch& patch, Prefetcher& prefetcher) {
  if (Rows == 1 || rows == Rows) {
    Kernel::template run<Rows, Vectors>(patch, prefetcher);
  } else if constexpr (Rows > 1) {
    run_rows<Kernel, Vectors, Rows - 1>(rows, patch, prefetcher);
  }
}

/// Multiplies the lines as they lie, without the outliers, into the sums from `first_sum` on. The
/// weights of a few panels stay in the first-level cache while all rows of x pass by.
template <class Kernel>
__attribute__((noinline)) void multiply_lines(const Tile& tile, const XSlice& x, const Work& work,
                                              int first_sum, Lookahead lookahead) {
  const int vectors = tile.panels * kLineVectors;
  const int slabs = tile.cols / format::kSlabCols;
  const std::ptrdiff_t stride = tile.panel_bytes;
  const int down = (x.rows + Kernel::kRows - 1) / Kernel::kRows;
  const int across = (vectors + Kernel::kVectors - 1) / Kernel::kVectors;
  Prefetcher prefetcher(lookahead, down * across * slabs);
  // Rows are dealt evenly, since a last patch of one or two would run far below the peak.
  const int least_rows = down == 1 ? x.rows : x.rows / down;
  const int taller_patches = x.rows - least_rows * down;

  for (int v = 0; v < vectors;) {
    const bool is_whole = Kernel::kVectors <= kLineVectors || vectors - v >= Kernel::kVectors;
    Patch patch = {tile.lines + vector_offset(v, stride),
                   stride,
                   slabs,
                   x.values,
                   work.sums + first_sum + v * kInt32Lanes,
                   work.excess + first_sum / kSumStride,
                   work};
    for (int i = 0; i < down; ++i) {
      const int rows = least_rows + (i < taller_patches ? 1 : 0);
      if (is_whole) {
        run_rows<Kernel, Kernel::kVectors>(rows, patch, prefetcher);
      } else if constexpr (Kernel::kVectors > kLineVectors) {
        run_rows<Kernel, kLineVectors>(rows, patch, prefetcher);
      }
      patch.move_down(rows, Kernel::kXRowBytes);
    }
    v += is_whole ? Kernel::kVectors : kLineVectors;
  }
}

/// Lines that hold w + offset give sums that are too large by offset · Σx.
LINSPARSE_INLINE void add_excess(int offset, const XSlice& x, const Work& work) {
  const U32 kept = U32{} - (work.is_first ? 0 : 1);
  int row = 0;
  do {
    store(work.excess + row,
          (load<U32>(work.excess + row) & kept) + load<U32>(x.row_sums + row) * offset);
    row += kInt32Lanes;
  } while (row < x.rows);
}

/// Steps through a tile's panels, `Panels` at a time, or one by one where fewer are left.
template <int Panels>
class Band {
 public:
  Band(const Tile& whole, Lookahead lookahead)
      : whole_(whole), ahead_(lookahead.start), share_(lookahead.size / whole.panels) {}

  /// Moves to the first band or the next, if there is one.
  bool next() {
    first_ += panels_;
    panels_ = Panels;
    if (whole_.panels - first_ < Panels) panels_ = 1;
    return first_ < whole_.panels;
  }

  int first_row() const { return first_ * kPanelRows; }
  int end_panel() const { return first_ + panels_; }
  Lookahead lookahead() const { return {ahead_ + first_ * share_, panels_ * share_}; }
  /// Without its outliers.
  Tile tile() const {
    return make_tile(whole_.lines + first_ * whole_.panel_bytes, panels_, whole_.cols, whole_.bits);
  }

 private:
  const Tile& whole_;
  const std::uint8_t* ahead_;
  int share_;
  int first_ = 0;
  int panels_ = 0;
};

}  // namespace
}  // namespace linsparse::kernels
