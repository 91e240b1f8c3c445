// The primitives that AVX2 and AVX-512 have in common.
#pragma once

#include "kernels/generic/vector.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE __m256i load_two_segments(const void* source, int distance) {
  return _mm256_set_m128i(load<__m128i>(static_cast<const char*>(source) + distance),
                          load<__m128i>(source));
}

LINSPARSE_INLINE void store_two_segments(void* target, int distance, __m256i bytes) {
  store(target, _mm256_castsi256_si128(bytes));
  store(static_cast<char*>(target) + distance, _mm256_extracti128_si256(bytes, 1));
}

LINSPARSE_INLINE __m128i load_8_bytes(const void* source) {
  return _mm_cvtsi64_si128(load<std::int64_t>(source));
}

}  // namespace
}  // namespace linsparse::kernels
