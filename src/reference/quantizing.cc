// Quantising, as in quantize.h's formulas. It uses integers alone, so no compiler flag and no
// floating-point mode can change it.
#include <algorithm>

#include "format/quantization.h"
#include "linsparse/interrupt.h"

namespace linsparse::reference {
namespace {

/// A number of 2⁻⁴⁸ths, which holds any product of two float16 values exactly.
using Fixed = __int128_t;
constexpr Fixed kOne = Fixed{1} << 48;
constexpr Fixed kSmallestHalf = Fixed{1} << 24;

/// Infinity becomes 2³⁰, which saturates whatever the scale, as infinity does.
Fixed value_of(Half half) {
  const int exponent_field = to_bits(half) >> 10 & 31;
  const Fixed fraction = to_bits(half) & 1023;
  Fixed magnitude = fraction * kSmallestHalf;
  if (exponent_field != 0) magnitude = (1024 + fraction) * kSmallestHalf << (exponent_field - 1);
  if (exponent_field == 31) magnitude = kOne << 30;
  return to_bits(half) >> 15 == 0 ? magnitude : -magnitude;
}

Fixed product_of_halves(Fixed a, Fixed b) { return a / kSmallestHalf * (b / kSmallestHalf); }

/// The integer nearest to a / b, ties to even, for a positive b.
Fixed nearest(Fixed a, Fixed b) {
  if (a < 0) return -nearest(-a, b);
  const Fixed below = a / b;
  const Fixed twice_the_rest = 2 * (a - below * b);
  return below + (twice_the_rest > b || (twice_the_rest == b && below % 2 == 1) ? 1 : 0);
}

/// a / b with `bits` significant bits, in steps of at least `step`. It never overflows to infinity:
/// a value that would is saturated later.
Fixed rounded(Fixed a, Fixed b, int bits, Fixed step) {
  for (const Fixed above = (a < 0 ? -a : a) / b >> bits; step <= above;) step *= 2;
  return nearest(a, b * step) * step;
}

Fixed float32(Fixed value) { return rounded(value, 1, 24, 1); }
Fixed float16(Fixed value) { return rounded(value, 1, 11, kSmallestHalf); }
Fixed float16_quotient(Fixed a, Fixed b) { return rounded(a * kOne, b, 11, kSmallestHalf); }

}  // namespace

void quantize(HalfView x, const Quantization& quantization, MatrixView<std::int8_t> output) {
  check_quantization(x, quantization, output);
  check_no_nan(x);
  const auto& [scale, offset, runtime] = quantization;
  for (Index col = 0; col < x.cols(); ++col) {
    const Fixed s = value_of(scale[scale.size() == 1 ? 0 : col]);
    const Fixed z = offset.empty() ? 0 : offset[offset.size() == 1 ? 0 : col] * kOne;
    const Fixed r = float16_quotient(kOne, s);
    for (Index row = 0; row < x.rows(); ++row) {
      if (row % 4096 == 0) check_interrupt();
      const Fixed value = value_of(x(row, col));
      Fixed t = 0;
      if (runtime == Runtime::vllm) {
        t = float32(product_of_halves(value, r) + z);
      } else if (scale.size() == 1) {
        t = float16(float16(product_of_halves(value, r)) + z);
      } else {
        t = float16(float16_quotient(value, s) + z);
      }
      output(row, col) =
          static_cast<std::int8_t>(nearest(std::clamp(t, -128 * kOne, 127 * kOne), kOne));
    }
  }
}

}  // namespace linsparse::reference
