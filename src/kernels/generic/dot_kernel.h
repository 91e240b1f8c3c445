// The micro-kernel for any instruction set that can add four byte products to an int32 lane.
#pragma once

#include "kernels/generic/multiply.h"

namespace linsparse::kernels {
namespace {

/// `Dot::load_quad` readies 4 bytes of x, and `Dot::add(sums, weights, quad)` adds their dot
/// product with each lane's 4 weights.
template <class Dot, bool Narrow, int MostRows, int MostVectors>
struct DotKernel {
  static constexpr bool kNarrow = Narrow;
  static constexpr int kOffset = Narrow ? kNibbleOffset : Dot::kWideOffset;
  static constexpr int kRows = MostRows;
  static constexpr int kVectors = MostVectors;
  static constexpr int kXRowBytes = format::kBlockCols;
  static constexpr int kLinesPerPrefetch = 1;

  template <int Rows, int Vectors>
  __attribute__((noinline)) static void run(const Patch& patch, Prefetcher& shared_prefetcher) {
    Prefetcher prefetcher = shared_prefetcher;
    U32 sums[Rows][Vectors];
    LINSPARSE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      LINSPARSE_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[row][v] = patch.initial_sums<kOffset>(row);
    }

    const std::int8_t* x = patch.x;
    const std::uint8_t* const end = patch.lines + patch.panel_bytes;
    for (const std::uint8_t* line = patch.lines; line < end; line += kLineBytes) {
      prefetcher.advance<(Vectors + kLineVectors - 1) / kLineVectors>();
      LINSPARSE_UNROLL
      for (int nibble = 0; nibble < (Narrow ? 2 : 1); ++nibble, x += kQuad) {
        U8 weights[Vectors];
        LINSPARSE_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const U8 bytes = load<U8>(line + patch.offset(v));
          weights[v] = !Narrow ? bytes : nibble == 0 ? low_nibbles(bytes) : high_nibbles(bytes);
        }
        LINSPARSE_UNROLL
        for (int row = 0; row < Rows; ++row) {
          const auto quad = Dot::load_quad(x + row * format::kBlockCols);
          LINSPARSE_UNROLL
          for (int v = 0; v < Vectors; ++v) sums[row][v] = Dot::add(sums[row][v], weights[v], quad);
        }
      }
    }

    LINSPARSE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      LINSPARSE_UNROLL
      for (int v = 0; v < Vectors; ++v) patch.add_to_sums(row, v, sums[row][v]);
    }
    shared_prefetcher = prefetcher;
  }
};

}  // namespace
}  // namespace linsparse::kernels
