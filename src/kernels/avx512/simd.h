// The primitives that generic/ builds on, for AVX-512. portable/simd.h describes them.
#pragma once

// GCC 12 warns about its own intrinsics (GCC bug 105593).
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define LINSPARSE_VECTOR_BYTES 64
#include "kernels/generic/vector.h"
#include "kernels/x86.h"

namespace linsparse::kernels {
namespace {

using Raw = __m512i;

LINSPARSE_INLINE U8 zip_low(U8 a, U8 b) { return U8(_mm512_unpacklo_epi8(Raw(a), Raw(b))); }
LINSPARSE_INLINE U8 zip_high(U8 a, U8 b) { return U8(_mm512_unpackhi_epi8(Raw(a), Raw(b))); }
LINSPARSE_INLINE U32 zip_low(U32 a, U32 b) { return U32(_mm512_unpacklo_epi32(Raw(a), Raw(b))); }
LINSPARSE_INLINE U32 zip_high(U32 a, U32 b) { return U32(_mm512_unpackhi_epi32(Raw(a), Raw(b))); }

LINSPARSE_INLINE U8 join(__m256i low, __m256i high) {
  return U8(_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1));
}

LINSPARSE_INLINE U8 load_segments(const void* source, int near, int far) {
  return join(load_two_segments(source, near),
              load_two_segments(static_cast<const char*>(source) + far, near));
}

LINSPARSE_INLINE U64 sums_of_8(U8 bytes) { return U64(_mm512_sad_epu8(Raw(bytes), Raw{})); }

LINSPARSE_INLINE std::uint64_t bits_above(U8 bytes, std::uint8_t limit) {
  return _mm512_cmpgt_epu8_mask(Raw(bytes), Raw(U8{} + limit));
}

}  // namespace
}  // namespace linsparse::kernels
