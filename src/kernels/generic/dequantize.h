// From sums to float16, a vector of output columns at a time (docs/numerics.md).
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

inline void add_bias(std::int32_t* sums, int rows, const Columns& columns, Rounding rounding) {
  const int count = columns.count;
  const I32 saturates = I32{} - (rounding.saturate_int32 ? 1 : 0);
  for (int row = 0; row < rows; ++row, sums += kSumStride) {
    for (int col = 0; col < count; col += kInt32Lanes) {
      const I32 dot = load<I32>(sums + col);
      const I32 bias = load<I32>(columns.bias + col);
      const I32 wrapped = I32(U32(dot) + U32(bias));
      const I32 overflows = ((dot ^ wrapped) & (bias ^ wrapped) & saturates) < 0;
      store(sums + col, overflows ? (bias >> 31) ^ INT32_MAX : wrapped);
    }
  }
}

LINSPARSE_INLINE I32 shift_to_int16(I32 accumulators, I32 shifts) {
  const I32 narrowed = max(min(accumulators >> shifts, I32{} + INT16_MAX), I32{} + INT16_MIN);
  return shifts == 0 ? accumulators : narrowed;
}

/// Rounds in integers, since going through float32 first would round twice.
LINSPARSE_INLINE F32 to_16_significant_bits(I32 accumulators, Cut cut) {
  U32 magnitude = accumulators < 0 ? -U32(accumulators) : U32(accumulators);
  U32 dropped = magnitude >> 16;  // Smeared into a mask of the bits to drop.
  LINSPARSE_UNROLL
  for (int shift = 1; shift < 16; shift *= 2) dropped |= dropped >> shift;
  if (cut != Cut::toward_zero) {
    const I32 tie_grows =
        cut == Cut::ties_upward ? accumulators > 0 : (magnitude & (dropped + 1)) != 0;
    magnitude += (dropped >> 1) + (U32(tie_grows) & dropped & 1);
  }
  // Negated, because 2³¹ fits int32 only as a negative number. The sign goes on afterwards.
  const F32 negative = __builtin_convertvector(I32(-(magnitude & ~dropped)), F32);
  return F32((I32(negative) & INT32_MAX) | (accumulators & INT32_MIN));
}

/// Replaces what the conversion must not see: NaN's payload, and under saturation any overflow.
LINSPARSE_INLINE F32 tame(F32 products, Rounding rounding) {
  constexpr std::int32_t kLargestHalf = 0x477FE000;
  constexpr std::int32_t kInfinity = 0x7F800000;
  constexpr std::int32_t kQuietNan = 0x7FC00000;
  const I32 magnitude = I32(products) & INT32_MAX;
  I32 bits = I32(products);
  if (rounding.saturate_float16) bits = (bits & INT32_MIN) | min(magnitude, I32{} + kLargestHalf);
  if (rounding.may_give_nan) bits = magnitude > kInfinity ? I32{} + kQuietNan : bits;
  return F32(bits);
}

/// `ToHalves` gives the nearest float16, ties to even. The only NaN it sees is the plain quiet one.
template <Halves (*ToHalves)(F32)>
void scale(const std::int32_t* accumulators, int rows, const Columns& columns, Rounding rounding,
           std::uint16_t* out, std::ptrdiff_t out_stride) {
  const int count = columns.count;
  const bool any_shift = columns.any_shift;
  std::int32_t shifts[kSumStride];
  for (int col = 0; any_shift && col < kSumStride; ++col) shifts[col] = columns.shift[col];

  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < count; col += kInt32Lanes) {
      I32 integers = load<I32>(accumulators + row * kSumStride + col);
      if (any_shift) integers = shift_to_int16(integers, load<I32>(shifts + col));
      const F32 floats = rounding.cut != Cut::none ? to_16_significant_bits(integers, rounding.cut)
                                                   : __builtin_convertvector(integers, F32);
      const F32 products = floats * load<F32>(columns.multiplier + col);
      const Halves halves = ToHalves(tame(products, rounding));
      std::uint16_t* const target = out + row * out_stride + col;
      if (count - col >= kInt32Lanes) {
        store(target, halves);
      } else {
        const Halves last = halves;
        __builtin_memcpy(target, &last, (count - col) * sizeof(std::uint16_t));
      }
    }
  }
}

}  // namespace
}  // namespace linsparse::kernels
