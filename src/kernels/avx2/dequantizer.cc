#include "kernels/avx2/simd.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE Halves to_halves(F32 values) {
  return Halves(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

}  // namespace

constexpr Dequantizer kAvx2Dequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
