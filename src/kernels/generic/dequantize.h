// From sums to float16, a vector of output columns at a time (docs/numerics.md).
#pragma once

#include "kernels/generic/prefetch.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE I32 with_bias(const std::int32_t* sums, const std::int32_t* biases,
                               bool saturate) {
  const I32 dot = load<I32>(sums);
  const I32 bias = load<I32>(biases);
  const I32 wrapped = I32(U32(dot) + U32(bias));
  if (!saturate) return wrapped;
  return ((dot ^ wrapped) & (bias ^ wrapped)) < 0 ? (bias >> 31) ^ INT32_MAX : wrapped;
}

inline void add_bias(std::int32_t* sums, int rows, const Columns& columns, Rounding rounding) {
  const int count = columns.count;
  for (int row = 0; row < rows; ++row, sums += kSumStride) {
    for (int col = 0; col < count; col += kInt32Lanes) {
      store(sums + col, with_bias(sums + col, columns.bias + col, rounding.saturate_int32));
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
  if (rounding.saturate_float16) {
    // The signed minimum caps positive floats, and the unsigned one negative floats.
    bits = I32(min(U32(min(bits, I32{} + kLargestHalf)), U32{} + (kLargestHalf | 0x80000000U)));
  }
  if (rounding.may_give_nan) bits = magnitude > kInfinity ? I32{} + kQuietNan : bits;
  return F32(bits);
}

/// Writes `convert(a row's sums, column)` for every vector of the output.
template <class Convert>
LINSPARSE_INLINE void write_halves(const std::int32_t* sums, int rows, int count,
                                   std::uint16_t* out, std::ptrdiff_t out_stride, Convert convert) {
  for (int row = 0; row < rows; ++row, sums += kSumStride) {
    std::uint16_t* const target = out + row * out_stride;
    constexpr int kRowsAhead = 8;
    prefetch_bytes<kSumStride * sizeof(*out)>(
        target, kRowsAhead * out_stride * std::ptrdiff_t{sizeof(*out)});
    int col = 0;
#pragma GCC unroll 8
    for (; col + kInt32Lanes <= count; col += kInt32Lanes) store(target + col, convert(sums, col));
    if (col < count) {
      const Halves last = convert(sums, col);
      __builtin_memcpy(target + col, &last, (count - col) * sizeof(std::uint16_t));
    }
  }
}

/// `ToHalves` gives the nearest float16, ties to even. The only NaN it sees is the plain quiet one.
template <Halves (*ToHalves)(F32)>
void dequantize(const std::int32_t* sums, int rows, const Columns& columns, Rounding rounding,
                std::uint16_t* out, std::ptrdiff_t out_stride) {
  const bool any_shift = columns.any_shift;
  std::int32_t shifts[kSumStride];
  for (int col = 0; any_shift && col < kSumStride; ++col) shifts[col] = columns.shift[col];

  const auto write = [&](Rounding steps, bool shift) __attribute__((always_inline)) {
    write_halves(
        sums, rows, columns.count, out,
        out_stride, [&](const std::int32_t* row, int col) __attribute__((always_inline)) {
          I32 integers = with_bias(row + col, columns.bias + col, steps.saturate_int32);
          if (shift) integers = shift_to_int16(integers, load<I32>(shifts + col));
          const F32 floats = steps.cut != Cut::none ? to_16_significant_bits(integers, steps.cut)
                                                    : __builtin_convertvector(integers, F32);
          return ToHalves(tame(floats * load<F32>(columns.multiplier + col), steps));
        });
  };
  // The usual case gets a copy of the loop in which the other steps are compiled out.
  const bool is_usual = !rounding.saturate_int32 && rounding.saturate_float16 &&
                        !rounding.may_give_nan && rounding.cut == Cut::none && !any_shift;
  if (is_usual) {
    write({false, true, false, Cut::none}, false);
  } else {
    write(rounding, any_shift);
  }
}

}  // namespace
}  // namespace linsparse::kernels
