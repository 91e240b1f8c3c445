// The primitives that generic/ builds on, for AVX2. portable/simd.h and lookup.h describe them.
#pragma once

#include <immintrin.h>

#define LINSPARSE_VECTOR_BYTES 32
#include "kernels/generic/vector.h"
#include "kernels/x86.h"

namespace linsparse::kernels {
namespace {

using Raw = __m256i;

LINSPARSE_INLINE U8 zip_low(U8 a, U8 b) { return U8(_mm256_unpacklo_epi8(Raw(a), Raw(b))); }
LINSPARSE_INLINE U8 zip_high(U8 a, U8 b) { return U8(_mm256_unpackhi_epi8(Raw(a), Raw(b))); }
LINSPARSE_INLINE U32 zip_low(U32 a, U32 b) { return U32(_mm256_unpacklo_epi32(Raw(a), Raw(b))); }
LINSPARSE_INLINE U32 zip_high(U32 a, U32 b) { return U32(_mm256_unpackhi_epi32(Raw(a), Raw(b))); }

LINSPARSE_INLINE U8 load_segments(const void* source, int near, int /*far*/) {
  return U8(load_two_segments(source, near));
}

LINSPARSE_INLINE U64 sums_of_8(U8 bytes) { return U64(_mm256_sad_epu8(Raw(bytes), Raw{})); }

/// The sums of neighbouring lanes: a's, then b's.
LINSPARSE_INLINE U32 sums_of_pairs(U32 a, U32 b) {
  return U32(_mm256_permute4x64_epi64(_mm256_hadd_epi32(Raw(a), Raw(b)), 0b11'01'10'00));
}

LINSPARSE_INLINE std::uint64_t bits_above(U8 bytes, std::uint8_t limit) {
  return ~static_cast<std::uint32_t>(_mm256_movemask_epi8(Raw(bytes <= limit)));
}

}  // namespace
}  // namespace linsparse::kernels
