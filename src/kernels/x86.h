// The primitives that AVX2 and AVX-512 have in common.
#pragma once

#include "kernels/generic/vector.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE __m256i load_two_segments(const void* source, int distance) {
  return _mm256_set_m128i(load<__m128i>(static_cast<const char*>(source) + distance),
                          load<__m128i>(source));
}

}  // namespace
}  // namespace linsparse::kernels
