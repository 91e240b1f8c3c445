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
struct NarrowKernel {
  static constexpr bool kNarrow = true;
  static constexpr int kRows = 5;
  static constexpr int kVectors = 2;
  static constexpr int kSlabLines = format::kSlabCols / kQuad / 2;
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
      prefetcher.advance<kSlabLines>();
      I16 slab_sums[Rows][Vectors] = {};
      LINSPARSE_UNROLL
      for (int quad = 0; quad < 2 * kSlabLines; ++quad) {
        U8 weights[Vectors];
        LINSPARSE_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const U8 bytes = load<U8>(slab + quad / 2 * kLineBytes + v * kVectorBytes);
          weights[v] = quad % 2 == 0 ? low_nibbles(bytes) : high_nibbles(bytes);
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

/// Widens both sides to 16 bits for vpmaddwd, which sums two products. A weight row then has two
/// lanes of sums, which are added at the end.
struct WideKernel {
  static constexpr bool kNarrow = false;
  static constexpr int kOffset = 0;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 1;
  static constexpr int kLinesPerPrefetch = 1;

  static LINSPARSE_INLINE Raw load_widened(const void* bytes) {
    return _mm256_cvtepi8_epi16(load<__m128i>(bytes));
  }

  template <int Rows, int Vectors>
  __attribute__((noinline)) static void run(const Patch& patch, Prefetcher& prefetcher) {
    const int quads = static_cast<int>(patch.panel_bytes / kLineBytes);
    alignas(64) std::int64_t x[Rows][format::kBlockCols / kQuad];
    for (int quad = 0; quad < quads; quad += 4) {
      for (int row = 0; row < Rows; ++row) {
        store(&x[row][quad], load_widened(patch.x + row * format::kBlockCols + quad * kQuad));
      }
    }

    U32 sums[Rows][2] = {};
    for (int quad = 0; quad < quads; ++quad) {
      prefetcher.advance<1>();
      const std::uint8_t* const line = patch.lines + quad * kLineBytes;
      const Raw weights[2] = {load_widened(line), load_widened(line + kSegmentBytes)};
      LINSPARSE_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const Raw x_quad = _mm256_set1_epi64x(x[row][quad]);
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
  }
};

}  // namespace

constexpr Multiplier kAvx2Multiplier = make_multiplier<WideKernel, NarrowKernel>(
    /*narrow_from_rows=*/10, /*widen_from_rows=*/kNever);

}  // namespace linsparse::kernels
