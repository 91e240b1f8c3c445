// Float16 conversions and multiply-add in plain C++. The comments hold for every instruction set.
#pragma once

#include "kernels/portable/simd.h"

namespace linsparse::kernels {
namespace {

/// Exact.
LINSPARSE_INLINE F32 to_floats(Halves halves) {
  const I32 bits = __builtin_convertvector(halves, I32);
  const I32 magnitude = bits & 0x7FFF;
  const I32 normal = (magnitude << 13) + ((127 - 15) << 23);
  const I32 subnormal = I32(__builtin_convertvector(magnitude, F32) * 0x1p-24F);
  const I32 infinite_exponent = (magnitude >= 0x7C00) & (255 << 23);
  return F32((magnitude < 0x400 ? subnormal : normal) | infinite_exponent |
             I32(U32(bits ^ magnitude) << 16));
}

/// Rounds to the nearest float16, and ties to even.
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

/// Other instruction sets do not round the product. All give the same bits if it is exact, as the
/// product of two float16 values is.
LINSPARSE_INLINE F32 add_product(F32 sum, F32 a, F32 b) { return sum + a * b; }

}  // namespace
}  // namespace linsparse::kernels
