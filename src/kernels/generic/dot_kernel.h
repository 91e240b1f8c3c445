// Multiplying on any instruction set that can add four byte products to an int32 lane.
//
// `Dot::load_quad` readies 4 bytes of x, and `Dot::add(sums, weights, quad)` adds their dot product
// with each lane's 4 weights. A patch is `Dot::kVectors` wide, and at most `Dot::kWideRows` or
// `Dot::kNarrowRows` high.
#pragma once

#include "kernels/generic/multiply.h"

namespace linsparse::kernels {
namespace {

/// Unfolds a narrow tile's lines in registers.
template <class Dot, int Bits>
struct DotKernel {
  static constexpr int kRows = Bits == kWideBits ? Dot::kWideRows : Dot::kNarrowRows;
  static constexpr int kVectors = Dot::kVectors;
  static constexpr int kXRowBytes = format::kBlockCols;

  template <int Rows, int Vectors>
  __attribute__((noinline)) static void run(const Patch& patch, Prefetcher& shared_prefetcher) {
    Prefetcher prefetcher = shared_prefetcher;
    U32 sums[Rows][Vectors];
    LINSPARSE_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = U32{};

    const std::ptrdiff_t stride = patch.panel_stride;
    const std::uint8_t* slab = patch.lines;
    const std::int8_t* x = patch.x;
    const std::int8_t* const end = x + patch.slabs * format::kSlabCols;
    do {
      LINSPARSE_UNROLL
      for (int quad = 0; quad < kSlabQuads; ++quad, x += kQuad) {
        prefetcher.part<(Bits * Vectors + kLineVectors - 1) / kLineVectors, kSlabQuads>(quad);
        asm volatile("" ::: "memory");  // Or the compiler gathers the prefetches into one burst.
        U8 weights[Vectors];
        LINSPARSE_UNROLL
        for (int v = 0; v < Vectors; ++v)
          weights[v] = unfold<Bits>(slab + Patch::offset(v, stride), quad);
        LINSPARSE_UNROLL
        for (int row = 0; row < Rows; ++row) {
          const auto x_quad = Dot::load_quad(x + row * kXRowBytes);
          LINSPARSE_UNROLL
          for (int v = 0; v < Vectors; ++v)
            sums[row][v] = Dot::add(sums[row][v], weights[v], x_quad);
        }
      }
      prefetcher.advance<0>();
      slab += Bits * kLineBytes;
    } while (x < end);

    shared_prefetcher = prefetcher;
    patch.add_to_sums(sums);
  }
};

/// With `SpareUnits`, the CPU unfolds on vector units that dot products cannot use, for nothing.
template <class Dot, bool SpareUnits = false>
struct DotLines {
  static constexpr int kWideOffset = Dot::kWideOffset;
  static constexpr int kNarrowFromRows = kNoLimit;
  static constexpr int kMostTransposedRows = SpareUnits ? 32 : 8;
  /// Widening a tile costs about as much as this many products of an outlier and a row.
  static constexpr int kProductsPerWidening = 256;

  template <int Bits>
  static void multiply(const Tile& tile, const XSlice& x, Sums& sums, Lookahead lookahead) {
    if constexpr (Bits != kWideBits) {
      const bool has_few_products = tile.outlier_count * x.rows <= kProductsPerWidening;
      const bool outliers_are_cheap = has_few_products || x.rows == 1 || x.transposed != nullptr;
      if (!outliers_are_cheap || (!SpareUnits && x.rows > kMostTransposedRows))
        return multiply_widened<Bits>(tile, x, sums, lookahead);
    }
    add_excess(Bits == kWideBits ? kWideOffset : kCodeOffset<Bits>, x, sums);
    multiply_with_outliers<multiply_lines<DotKernel<Dot, Bits>>>(tile, x, sums, lookahead);
  }

  /// Widens a patch's panels at a time, so that they stay in the first-level cache, and writes each
  /// outlier over its zero.
  template <int Bits>
  static void multiply_widened(const Tile& tile, const XSlice& x, Sums& sums, Lookahead lookahead) {
    using Kernel = DotKernel<Dot, kWideBits>;
    alignas(64) std::uint8_t lines[Dot::kVectors / kLineVectors * kWidePanelBytes];
    add_excess(kWideOffset, x, sums);
    Prefetcher prefetcher = spread<Kernel>(lookahead, tile, x.rows);
    const Outlier* outlier = tile.outliers;
    const Outlier* const end = outlier + tile.outlier_count;
    for_each_column_of_patches<Dot::kVectors>(
        tile, Patch::first(tile, x, sums), [&](const Patch& patch, int first_row, auto vectors) {
          const Patch wide =
              patch.unfolded<Bits, kWideOffset>(vectors.kValue / kLineVectors, lines);
          for (; outlier < end; ++outlier) {
            const unsigned row = outlier->row - first_row;
            const unsigned col = outlier->col;
            if (row >= vectors.kValue * kInt32Lanes) break;
            lines[row / kPanelRows * kWidePanelBytes + col / kQuad * kLineBytes +
                  row % kPanelRows * kQuad + col % kQuad] = outlier->value + kWideOffset;
          }
          run_down<Kernel, vectors.kValue>(wide, x.rows, prefetcher);
        });
  }
};

}  // namespace
}  // namespace linsparse::kernels
