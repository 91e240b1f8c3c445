// AVX2 has no exact int8 dot product: vpmaddubsw saturates on full-range bytes. It cannot on codes
// of 4 or 5 bits, though, so narrow tiles run at up to twice the rate of wide ones.
#include "kernels/avx2/simd.h"

#include "kernels/avx2/outliers.h"
#include "kernels/generic/make_multiplier.h"
#include "kernels/generic/multiply.h"
#include "kernels/generic/multiply_streams.h"

namespace linsparse::kernels {
namespace {

/// Keeps compilers from regrouping a chain of additions, which makes them spill registers.
template <class Vector>
LINSPARSE_INLINE void pin(Vector& sums) {
  asm("" : "+x"(sums));
}

/// Multiplies codes of `Bits`, which lie folded, or one to a byte if `StoredBits` is 8.
template <int Bits, int StoredBits>
struct CodeKernel {
  static constexpr int kRows = StoredBits == kWideBits ? 6 : 4;
  static constexpr int kVectors = 2;
  static constexpr int kXRowBytes = format::kBlockCols;
  /// A 16-bit lane gains two products from a quad, so it can sum 8 or 4 before it is widened.
  static constexpr int kRunQuads = INT16_MAX / (2 * kLargestCode<Bits> * 128);

  template <int Rows, int Vectors>
  static LINSPARSE_INLINE void run(const Patch& patch, Prefetcher& prefetcher) {
    U32 sums[Rows][Vectors] = {};
    const std::int8_t* x = patch.x;
    const std::int8_t* const end = x + patch.slabs * format::kSlabCols;
    for (const std::uint8_t* slab = patch.lines; x < end; slab += StoredBits * kLineBytes) {
      prefetcher.advance<StoredBits == kWideBits ? 3 : Bits>();
      I16 run_sums[Rows][Vectors];
      LINSPARSE_UNROLL
      for (int quad = 0; quad < kSlabQuads; ++quad, x += kQuad) {
        const U8 codes[] = {unfold<StoredBits>(slab, quad),
                            unfold<StoredBits>(slab + kVectorBytes, quad)};
        LINSPARSE_UNROLL
        for (int i = 0; i < Rows * Vectors; ++i) {
          const int row = i / Vectors;
          const int v = i % Vectors;
          const Raw x_quad = _mm256_set1_epi32(load<std::int32_t>(x + row * kXRowBytes));
          const I16 products = I16(_mm256_maddubs_epi16(Raw(codes[v]), x_quad));
          I16& run = run_sums[row][v];
          run = quad % kRunQuads == 0 ? products : run + products;
          pin(run);
          if (quad % kRunQuads == kRunQuads - 1) {
            sums[row][v] += U32(_mm256_madd_epi16(Raw(run), _mm256_set1_epi16(1)));
            pin(sums[row][v]);
          }
        }
      }
    }
    patch.add_to_sums(sums);
  }
};

/// With many rows, it pays to unfold each panel once and not for every patch.
template <int Bits>
void multiply_codes(const Tile& tile, const XSlice& x, const Work& work, Lookahead lookahead) {
  constexpr int kUnfoldFromRows = 8;
  if (x.rows < kUnfoldFromRows)
    return multiply_lines<CodeKernel<Bits, Bits>>(tile, x, work, 0, lookahead);
  for (Band<1> band(tile, lookahead); band.next();) {
    alignas(64) std::uint8_t lines[kWidePanelBytes];
    const Tile codes = widen<Bits, kCodeOffset<Bits>>(band.tile(), lines);
    multiply_lines<CodeKernel<Bits, kWideBits>>(codes, x, work, band.first_row(), band.lookahead());
  }
}

/// For a decoded block. Even and odd bytes are multiplied apart, in 16 bits.
struct Dot {
  static constexpr int kWideOffset = 0;
  static constexpr int kStreamRows = 1;

  static LINSPARSE_INLINE U16 load_slab(const std::int8_t* x) { return load<U16>(x); }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, U16 x) {
    const auto high_products = [](U16 a, U16 b) {
      return U32(_mm256_madd_epi16(Raw(I16(a) >> 8), Raw(I16(b) >> 8)));
    };
    return sums + (high_products(U16(weights), x) + high_products(U16(weights) << 8, x << 8));
  }

  static LINSPARSE_INLINE U32 add_pairs(U32 a, U32 b) { return sums_of_pairs(a, b); }
};

LINSPARSE_INLINE Raw load_widened(const void* bytes) {
  return _mm256_cvtepi8_epi16(load<__m128i>(bytes));
}

/// Takes x in 16 bits and widens the weights, for vpmaddwd, which sums two products. A weight row
/// then has two lanes of sums, which are added at the end.
struct WideKernel {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 1;
  static constexpr int kXRowBytes = 2 * format::kBlockCols;

  template <int Rows, int Vectors>
  static LINSPARSE_INLINE void run(const Patch& patch, Prefetcher& prefetcher) {
    U32 sums[Rows][2] = {};
    const std::int8_t* x = patch.x;
    const std::int8_t* const end = x + patch.slabs * 2 * format::kSlabCols;
    for (const std::uint8_t* line = patch.lines; x < end;) {
      prefetcher.advance<kSlabQuads / kLineVectors>();
      LINSPARSE_UNROLL
      for (int quad = 0; quad < kSlabQuads; ++quad, line += kLineBytes, x += 2 * kQuad) {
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
    }

    U32 totals[Rows][1];
    LINSPARSE_UNROLL
    for (int row = 0; row < Rows; ++row)
      totals[row][0] = Dot::add_pairs(sums[row][0], sums[row][1]);
    patch.add_to_sums(totals);
  }
};

void multiply_wide(const Tile& tile, const XSlice& x, const Work& work, Lookahead lookahead) {
  constexpr int kRows = 6 * WideKernel::kRows;
  const int cols = tile.cols;
  for (int first = 0; first < x.rows; first += kRows, lookahead.size = 0) {
    alignas(64) std::int8_t wide_x[kRows * WideKernel::kXRowBytes];
    const int rows = min(kRows, x.rows - first);
    for (int row = 0; row < rows; ++row) {
      const std::int8_t* const values = x.values + (first + row) * format::kBlockCols;
#pragma GCC unroll 2
      for (int col = 0; col < cols; col += kSegmentBytes) {
        store(wide_x + row * WideKernel::kXRowBytes + 2 * col, load_widened(values + col));
      }
    }
    multiply_lines<WideKernel>(tile, {wide_x, nullptr, rows}, work, first * kSumStride, lookahead);
  }
}

struct Lines {
  static constexpr int kWideOffset = 0;

  template <int Bits>
  static void multiply(const Tile& tile, const XSlice& x, Work& work, Lookahead lookahead) {
    if constexpr (Bits == kWideBits) {
      add_excess(kWideOffset, x, work);
      multiply_wide(tile, x, work, lookahead);
    } else {
      add_excess(kCodeOffset<Bits>, x, work);
      const OutlierCursor outliers(tile, x.rows, lookahead);
      multiply_codes<Bits>(tile, x, work, lookahead);
      multiply_outliers(tile, outliers, x, work);
    }
    if (work.is_last) merge_outliers(x.rows, work);
  }

  /// Five-bit codes are worth making, but not worth folding.
  static void multiply_once(const DecodedBlock& block, const XSlice& x, Work& work,
                            TileRoom& room) {
    constexpr int kCodesFromRows = 3;
    constexpr int kOffset = kCodeOffset<5>;
    if (x.rows < kCodesFromRows) return multiply_streams<Dot>(block, x, work);
    Tile codes = pack<kOffset>(block, room);
    if (!set_outliers_apart<5, kOffset>(codes, room)) {
      return multiply<kWideBits>(pack<kWideOffset>(block, room), x, work, {});
    }
    Lookahead nothing = {};
    add_excess(kOffset, x, work);
    multiply_lines<CodeKernel<5, kWideBits>>(codes, x, work, 0, nothing);
    multiply_outliers(codes, OutlierCursor(codes, x.rows, nothing), x, work);
    if (work.is_last) merge_outliers(x.rows, work);
  }
};

}  // namespace

constexpr Multiplier kAvx2Multiplier = make_multiplier<Lines>();

}  // namespace linsparse::kernels
