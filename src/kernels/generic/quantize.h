// From float16 to int8, a vector of columns at a time.
//
// Include an instruction set's floats.h first. `Narrowing::store_bytes` stores int32 lanes whose
// values fit int8.
#pragma once

#include "kernels/generic/prefetch.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

/// `store_bytes`, for where the compiler's own narrowing is good.
struct PlainNarrowing {
  static LINSPARSE_INLINE void store_bytes(std::int8_t* target, I32 values) {
    using Bytes = std::int8_t __attribute__((vector_size(kInt32Lanes)));
    store(target, __builtin_convertvector(values, Bytes));
  }
};

/// Rounds to float16's 11 bits but keeps float32's range. That changes no result: what float16
/// would overflow saturates anyway, and what it would make subnormal vanishes beside a half.
LINSPARSE_INLINE F32 to_11_significant_bits(F32 values) {
  const U32 bits = U32(values);
  return F32((bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU);
}

/// float32 has over twice float16's bits, so rounding through it is as good as rounding once.
template <Formula Kind>
LINSPARSE_INLINE I32 quantize_vector(F32 x, F32 factors, F32 offsets) {
  const F32 scaled = Kind == Formula::divide_in_float16 ? x / factors : x * factors;
  const F32 exact = Kind == Formula::multiply_in_float32
                        ? scaled + offsets
                        : to_11_significant_bits(to_11_significant_bits(scaled) + offsets);
  // float32's step is 1 around this number, so adding it rounds to an integer. Far from
  // it, the bits are still on the right side.
  const F32 rounder = F32{} + 0x1.8p23F;
  const I32 zero = I32(rounder);
  return min(max(I32(exact + rounder), zero - 128), zero + 127) - zero;
}

template <class Narrowing, Formula Kind>
bool quantize_with(const std::uint16_t* x, int count, Scaling scaling, std::int8_t* out) {
  constexpr std::int32_t kInfinity = 0x7F800000;
  constexpr int kBlockBytes = format::kBlockCols * sizeof(*x);
  prefetch_bytes<kBlockBytes>(x, kBlockBytes);
  I32 nan_signs = {};
  const auto quantize_at = [&](int col, Halves halves, std::int8_t* target) {
    const F32 values = to_floats(halves);
    nan_signs |= kInfinity - (I32(values) & INT32_MAX);
    Narrowing::store_bytes(target, quantize_vector<Kind>(values, load<F32>(scaling.factors + col),
                                                         load<F32>(scaling.offsets + col)));
  };
  int col = 0;
  for (; col + kInt32Lanes <= count; col += kInt32Lanes) {
    quantize_at(col, load<Halves>(x + col), out + col);
  }
  if (col < count) {
    Halves last = {};
    std::int8_t bytes[kInt32Lanes];
    __builtin_memcpy(&last, x + col, (count - col) * sizeof(*x));
    quantize_at(col, last, bytes);
    __builtin_memcpy(out + col, bytes, count - col);
  }
  return bits_above(U8(nan_signs >> 31), 0) == 0;
}

template <class Narrowing>
bool quantize(const std::uint16_t* x, int count, const Scaling& scaling, std::int8_t* out) {
  switch (scaling.formula) {
    case Formula::multiply_in_float32:
      return quantize_with<Narrowing, Formula::multiply_in_float32>(x, count, scaling, out);
    case Formula::multiply_in_float16:
      return quantize_with<Narrowing, Formula::multiply_in_float16>(x, count, scaling, out);
    default:
      return quantize_with<Narrowing, Formula::divide_in_float16>(x, count, scaling, out);
  }
}

}  // namespace
}  // namespace linsparse::kernels
