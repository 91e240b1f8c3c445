// Multiplying on any instruction set that can add four byte products to an int32 lane.
//
// `Dot::load_quad` readies 4 bytes of x, and `Dot::add(sums, weights, quad)` adds their dot product
// with each lane's 4 weights. A patch is `Dot::kVectors` wide, and at most `Dot::kWideRows` or
// `Dot::kNarrowRows` high.
#pragma once

#include "kernels/generic/make_multiplier.h"
#include "kernels/generic/multiply.h"
#include "kernels/generic/multiply_streams.h"
#include "kernels/generic/outliers.h"

namespace linsparse::kernels {
namespace {

/// Unfolds a narrow tile's lines in registers. If `Overlaid`, it adds the scratch's lines to them.
template <class Dot, int Bits, bool Overlaid = false>
struct DotKernel {
  static constexpr int kRows = Bits == kWideBits ? Dot::kWideRows : Dot::kNarrowRows;
  static constexpr int kVectors = Dot::kVectors;
  static constexpr int kXRowBytes = format::kBlockCols;

  template <int Rows, int Vectors>
  static LINSPARSE_INLINE void run(const Patch& patch, Prefetcher& prefetcher) {
    // A small patch would wait for each dot product's result, so its quads take turns at several
    // chains of sums. Odd lines then have chains of their own. If the instruction takes weights as
    // unsigned, their codes can stay in the top bits, and the sums are shifted at the end.
    constexpr int kSums = Rows * Vectors;
    constexpr int kChains = kSums <= 2                                              ? 4
                            : Rows <= 2 && 2 * kSums <= Dot::kNarrowRows * kVectors ? 2
                                                                                    : 1;
    constexpr int kOddShift =
        kChains > 1 && !Overlaid && Dot::kWideOffset != 0 ? kWideBits - Bits : 0;
    U32 chains[kChains][Rows][Vectors];
    LINSPARSE_UNROLL
    for (int i = 0; i < kChains * kSums; ++i)
      chains[i / kSums][i / Vectors % Rows][i % Vectors] = U32{};

    const std::uint8_t* slab = patch.lines;
    const std::uint8_t* overlay = patch.work.scratch;
    const std::int8_t* x = patch.x;
    const std::int8_t* const end = x + patch.slabs * format::kSlabCols;
    do {
      LINSPARSE_UNROLL
      for (int quad = 0; quad < kSlabQuads; ++quad, x += kQuad, overlay += kLineBytes) {
        prefetcher.part<Bits * Vectors / kLineVectors, kSlabQuads>(quad);
#ifndef __clang__
        asm volatile("" ::: "memory");  // Or GCC gathers the prefetches into one burst.
#endif
        U8 weights[Vectors];
        LINSPARSE_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const std::uint8_t* const lines = slab + vector_offset(v, patch.panel_stride);
          weights[v] = kOddShift > 0 && quad % 2 == 1 ? unfold_high<Bits>(lines, quad)
                                                      : unfold<Bits>(lines, quad);
          if (Overlaid) weights[v] += load<U8>(overlay + vector_offset(v, kWidePanelBytes));
        }
        auto& sums = chains[quad % kChains];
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
    LINSPARSE_UNROLL
    for (int i = kSums; i < kChains * kSums; ++i) {
      const int chain = i / kSums;
      const I32 sum = I32(chains[chain][i / Vectors % Rows][i % Vectors]);
      chains[0][i / Vectors % Rows][i % Vectors] += U32(sum >> (chain % 2 * kOddShift));
    }
    patch.add_to_sums(chains[0]);
  }
};

/// With `SpareUnits`, the CPU unfolds lines on vector units that dot products leave idle.
template <class Dot, bool SpareUnits = false>
struct DotLines {
  static constexpr int kWideOffset = Dot::kWideOffset;
  static constexpr int kBandPanels = Dot::kVectors / kLineVectors;
  static constexpr int kBandBytes = kBandPanels * kWidePanelBytes;
  static_assert(kBandBytes <= kLeastScratchBytes);

  template <int Bits>
  static void multiply(const Tile& tile, const XSlice& x, Work& work, Lookahead lookahead) {
    if constexpr (Bits != kWideBits) {
      // Counted in products of one outlier and one row, widening costs about 256, and the overlay
      // 48 and 2 more for each row.
      const int products = tile.outlier_count * x.rows;
      if (SpareUnits ? x.rows >= 128 && products > 256 : x.rows > 8) {
        return multiply_widened<Bits>(tile, x, work, lookahead);
      }
      if (x.rows > 1 && products > 48 + 2 * x.rows) {
        return multiply_overlaid<Bits>(tile, x, work, lookahead);
      }
    }
    add_excess(Bits == kWideBits ? kWideOffset : kCodeOffset<Bits>, x, work);
    if (tile.outlier_count == 0)
      return multiply_lines<DotKernel<Dot, Bits>>(tile, x, work, 0, lookahead);
    const OutlierCursor outliers(tile, x.rows, lookahead);
    multiply_lines<DotKernel<Dot, Bits>>(tile, x, work, 0, lookahead);
    multiply_each(outliers, x, work.sums);
  }

  static void multiply_once(const DecodedBlock& block, const XSlice& x, Work& work,
                            TileRoom& room) {
    constexpr int kPackFromRows = SpareUnits ? 25 : 9;
    if (x.rows < kPackFromRows) return multiply_streams<Dot>(block, x, work);
    multiply<kWideBits>(pack<kWideOffset>(block, room), x, work, {});
  }

  /// The overlay turns codes into a wide tile's bytes. It is the same everywhere but at the
  /// outliers, so each of those costs two stores, however many rows x has.
  template <int Bits>
  __attribute__((noinline)) static void multiply_overlaid(const Tile& tile, const XSlice& x,
                                                          Work& work, Lookahead lookahead) {
    constexpr auto kBackground = static_cast<std::uint8_t>(kWideOffset - kCodeOffset<Bits>);
    std::uint8_t* const overlay = work.scratch;
    if (work.scratch_state != Bits) __builtin_memset(overlay, kBackground, kBandBytes);
    work.scratch_state = Bits;
    add_excess(kWideOffset, x, work);
    OutlierCursor written(tile, x.rows, lookahead);
    OutlierCursor erased(tile, x.rows, lookahead);
    for (Band<kBandPanels> band(tile, lookahead); band.next();) {
      write(written, band, overlay, [](int weight) { return weight + kBackground; });
      multiply_lines<DotKernel<Dot, Bits, true>>(band.tile(), x, work, band.first_row(),
                                                 band.lookahead());
      write(erased, band, overlay, [](int /*weight*/) { return kBackground; });
    }
  }

  template <int Bits>
  __attribute__((noinline)) static void multiply_widened(const Tile& tile, const XSlice& x,
                                                         Work& work, Lookahead lookahead) {
    add_excess(kWideOffset, x, work);
    OutlierCursor outliers(tile, x.rows, lookahead);
    for (Band<kBandPanels> band(tile, lookahead); band.next();) {
      alignas(64) std::uint8_t lines[kBandBytes];
      const Tile wide = widen<Bits, kWideOffset>(band.tile(), lines);
      write(outliers, band, lines, [](int weight) { return weight + kWideOffset; });
      multiply_lines<DotKernel<Dot, kWideBits>>(wide, x, work, band.first_row(), band.lookahead());
    }
  }

  /// Writes `byte_for(weight)` at each of a band's outliers.
  template <class ByteFor>
  static LINSPARSE_INLINE void write(OutlierCursor& outliers, const Band<kBandPanels>& band,
                                     std::uint8_t* lines, ByteFor byte_for) {
    const std::size_t start = band.first_row() * std::size_t{format::kBlockCols};
    outliers.visit(
        [=](std::size_t position, int weight) { lines[position - start] = byte_for(weight); },
        band.end_panel());
  }
};

}  // namespace
}  // namespace linsparse::kernels
