#include "kernels/avx512/simd.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE Halves to_halves(F32 values) {
  return Halves(_mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

}  // namespace

constexpr Dequantizer kAvx512Dequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
