// Float16 conversions and multiply-add for AVX2. portable/floats.h describes them.
#pragma once

#include "kernels/avx2/simd.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE F32 to_floats(Halves halves) { return _mm256_cvtph_ps(__m128i(halves)); }

LINSPARSE_INLINE Halves to_halves(F32 values) {
  return Halves(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

LINSPARSE_INLINE F32 add_product(F32 sum, F32 a, F32 b) { return _mm256_fmadd_ps(a, b, sum); }

}  // namespace
}  // namespace linsparse::kernels
