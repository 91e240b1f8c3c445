// AVX2 has no exact int8 dot product: vpmaddubsw saturates on full-range bytes. It cannot on
// nibbles, though, so narrow tiles run at twice the rate of wide ones.
#include "kernels/avx2/simd.h"

#include "kernels/generic/multiply.h"

namespace linsparse::kernels {
namespace {

/// Keeps compilers from regrouping a chain of additions, which makes them spill registers.
template <class Vector>
LINSPARSE_INLINE void pin(Vector& sums) {
  asm("" : "+x"(sums));
}

/// A 16-bit lane gains at most 2 · 15 · 128 from a quad, so it can sum a slab's 8 quads before it
/// has to be widened.
template <bool Folded, int MostRows>
struct NibbleKernel {
  static constexpr bool kNarrow = Folded;
  static constexpr int kRows = MostRows;
  static constexpr int kVectors = 2;
  static constexpr int kXRowBytes = format::kBlockCols;
  static constexpr int kSlabQuads = format::kSlabCols / kQuad;
  static constexpr int kSlabLines = Folded ? kSlabQuads / 2 : kSlabQuads;
  static constexpr int kLinesPerPrefetch = kSlabLines;

  template <int Rows, int Vectors>
  __attribute__((noinline)) static void run(const Patch& patch, Prefetcher& prefetcher) {
    U32 sums[Rows][Vectors];
    for (int row = 0; row < Rows; ++row) {
      for (int v = 0; v < Vectors; ++v) sums[row][v] = patch.initial_sums<kNibbleOffset>(row);
    }

    const std::int8_t* x = patch.x;
    const std::uint8_t* const end = patch.lines + patch.panel_bytes;
    for (const std::uint8_t* slab = patch.lines; slab < end;
         slab += kSlabLines * kLineBytes, x += format::kSlabCols) {
      prefetcher.advance<Folded ? kSlabLines : 2>();
      I16 slab_sums[Rows][Vectors] = {};
      LINSPARSE_UNROLL
      for (int quad = 0; quad < kSlabQuads; ++quad) {
        U8 weights[Vectors];
        LINSPARSE_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const U8 bytes =
              load<U8>(slab + (Folded ? quad / 2 : quad) * kLineBytes + v * kVectorBytes);
          weights[v] = !Folded ? bytes : quad % 2 == 0 ? low_nibbles(bytes) : high_nibbles(bytes);
        }
        LINSPARSE_UNROLL
        for (int row = 0; row < Rows; ++row) {
          const Raw x_quad =
              _mm256_set1_epi32(load<std::int32_t>(x + row * format::kBlockCols + quad * kQuad));
          LINSPARSE_UNROLL
          for (int v = 0; v < Vectors; ++v) {
            slab_sums[row][v] += I16(_mm256_maddubs_epi16(Raw(weights[v]), x_quad));
            pin(slab_sums[row][v]);
          }
        }
      }
      LINSPARSE_UNROLL
      for (int row = 0; row < Rows; ++row) {
        LINSPARSE_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          sums[row][v] += U32(_mm256_madd_epi16(Raw(slab_sums[row][v]), _mm256_set1_epi16(1)));
        }
      }
    }

    for (int row = 0; row < Rows; ++row) {
      for (int v = 0; v < Vectors; ++v) patch.add_to_sums(row, v, sums[row][v]);
    }
  }
};

/// With many rows, it pays to take the nibbles apart once and not for every patch.
void multiply_narrow(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead) {
  constexpr int kUnfoldFromRows = 16;
  if (x.rows < kUnfoldFromRows)
    return multiply_with<NibbleKernel<true, 4>>(tile, x, sums, lookahead);
  const int share = lookahead.size / tile.panels;
  for (int panel = 0; panel < tile.panels; ++panel) {
    alignas(64) std::uint8_t lines[kPanelRows * format::kBlockCols];
    widen<kNibbleOffset>(
        {tile.lines + panel * kPanelRows * tile.cols / 2, 1, tile.cols, true, 0, nullptr}, lines);
    multiply_with<NibbleKernel<false, 6>>({lines, 1, tile.cols, false, 0, nullptr}, x,
                                          sums + panel * kPanelRows,
                                          {lookahead.start + panel * share, share});
  }
}

LINSPARSE_INLINE Raw load_widened(const void* bytes) {
  return _mm256_cvtepi8_epi16(load<__m128i>(bytes));
}

/// Takes x in 16 bits and widens the weights, for vpmaddwd, which sums two products. A weight row
/// then has two lanes of sums, which are added at the end.
struct WideKernel {
  static constexpr bool kNarrow = false;

  static constexpr int kRows = 6;
  static constexpr int kVectors = 1;
  static constexpr int kXRowBytes = 2 * format::kBlockCols;
  static constexpr int kLinesPerPrefetch = 1;

  template <int Rows, int Vectors>
  __attribute__((noinline)) static void run(const Patch& patch, Prefetcher& shared_prefetcher) {
    Prefetcher prefetcher = shared_prefetcher;
    U32 sums[Rows][2] = {};
    const std::int8_t* x = patch.x;
    const std::uint8_t* const end = patch.lines + patch.panel_bytes;
    for (const std::uint8_t* line = patch.lines; line < end; line += kLineBytes, x += 2 * kQuad) {
      prefetcher.advance<1>();
      const Raw weights[2] = {load_widened(line), load_widened(line + kSegmentBytes)};
      LINSPARSE_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const Raw x_quad = _mm256_set1_epi64x(load<std::int64_t>(x + row * kXRowBytes));
        LINSPARSE_UNROLL
        for (int half = 0; half < 2; ++half) {
          sums[row][half] += U32(_mm256_madd_epi16(weights[half], x_quad));
          pin(sums[row][half]);
        }
      }
    }

    LINSPARSE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Raw pairs = _mm256_hadd_epi32(Raw(sums[row][0]), Raw(sums[row][1]));
      patch.add_to_sums(row, 0, U32(_mm256_permute4x64_epi64(pairs, 0b11'01'10'00)));
    }
    shared_prefetcher = prefetcher;
  }
};

void multiply_wide(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead) {
  constexpr int kRows = 4 * WideKernel::kRows;
  for (int first = 0; first < x.rows; first += kRows, lookahead.size = 0) {
    alignas(64) std::int8_t wide_x[kRows * WideKernel::kXRowBytes];
    const int rows = min(kRows, x.rows - first);
    for (int i = 0; i < rows * format::kBlockCols; i += kSegmentBytes) {
      store(wide_x + 2 * i, load_widened(x.values + first * format::kBlockCols + i));
    }
    multiply_with<WideKernel>(tile, {wide_x, x.row_sums + first, rows}, sums + first * kSumStride,
                              lookahead);
  }
}

}  // namespace

constexpr Multiplier kAvx2Multiplier =
    make_multiplier</*WideOffset=*/0, multiply_wide, multiply_narrow>(
        /*narrow_from_rows=*/10, /*widen_from_rows=*/kNever);

}  // namespace linsparse::kernels
