#include "kernels/portable/simd.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE Halves to_halves(F32 values) {
  constexpr std::int32_t kSmallestNormal = (127 - 14) << 23;
  constexpr std::int32_t kOverflow = (127 + 16) << 23;
  constexpr std::int32_t kInfinity = 255 << 23;
  const I32 magnitude = I32(values) & INT32_MAX;
  const I32 capped = min(magnitude, I32{} + kOverflow);

  // Drop 13 bits and rebase the exponent. A carry out of the significand lands where it belongs.
  const I32 normal = ((capped + 0xFFF + (capped >> 13 & 1)) >> 13) - ((127 - 15) << 10);
  // float32's step at 0.5 is float16's smallest, so adding 0.5 does the rounding.
  const I32 subnormal = I32(F32(capped) + 0.5F) - I32(F32{} + 0.5F);

  const I32 finite = capped < kSmallestNormal ? subnormal : normal;
  const I32 half = magnitude > kInfinity ? I32{} + 0x7E00 : finite;
  return __builtin_convertvector(half | (I32(values) >> 16 & 0x8000), Halves);
}

}  // namespace

constexpr Dequantizer kPortableDequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
