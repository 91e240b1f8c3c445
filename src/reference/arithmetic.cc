// The operator's arithmetic, step by step as in docs/numerics.md. It uses integers alone, so no
// compiler flag and no floating-point mode can change it.
#include "reference/arithmetic.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "format/checks.h"
#include "linsparse/reference.h"
#include "reference/gemm.h"

namespace linsparse::reference {
namespace {

/// The exact value significand · 2^exponent.
struct Magnitude {
  std::uint64_t significand;
  int exponent;
};

struct FloatFormat {
  int precision;        // Significant bits, the implicit one included.
  int lowest_exponent;  // That of the smallest subnormal.
  std::uint32_t infinity;
};
constexpr FloatFormat kFloat32 = {24, -149, 0x7F800000};
constexpr FloatFormat kFloat16 = {11, -24, 0x7C00};
constexpr std::uint16_t kLargestHalf = 0x7BFF;
constexpr std::uint16_t kHalfNan = 0x7E00;
constexpr std::uint32_t kSignBit = 0x80000000;

int bit_length(std::uint64_t value) { return value == 0 ? 0 : 64 - __builtin_clzll(value); }

/// The multiple of 2^exponent nearest to `value`, ties to even.
Magnitude round_to_multiple(Magnitude value, int exponent) {
  const int dropped = exponent - value.exponent;
  if (dropped <= 0) return {value.significand << -dropped, exponent};
  if (dropped >= 64) return {0, exponent};
  const std::uint64_t kept = value.significand >> dropped;
  const std::uint64_t rest = value.significand - (kept << dropped);
  const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
  const bool up = rest > half || (rest == half && kept % 2 == 1);
  return {kept + (up ? 1 : 0), exponent};
}

/// The bits, without a sign, of the nearest value in `format`.
std::uint32_t encode(Magnitude value, FloatFormat format) {
  if (value.significand == 0) return 0;
  const int last_place = std::max(value.exponent + bit_length(value.significand) - format.precision,
                                  format.lowest_exponent);
  // The implicit bit, or a carry out of it, lands in the exponent field, where it belongs.
  const std::uint64_t bits =
      (static_cast<std::uint64_t>(last_place - format.lowest_exponent) << (format.precision - 1)) +
      round_to_multiple(value, last_place).significand;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(bits, format.infinity));
}

Magnitude decode_finite_float32(std::uint32_t bits) {
  const int exponent_field = static_cast<int>(bits >> 23 & 0xFF);
  const std::uint32_t fraction = bits & 0x7FFFFF;
  if (exponent_field == 0) return {fraction, -149};
  return {fraction + 0x800000, exponent_field - 150};
}

/// Step 1.
std::int32_t add_bias(std::int32_t dot, std::int32_t bias, Model model) {
  const std::int64_t sum = std::int64_t{dot} + bias;
  if (model == Model::ieee) return static_cast<std::int32_t>(static_cast<std::uint32_t>(sum));
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX));
}

/// Step 2.
std::int32_t apply_mcb(std::int32_t acc, std::uint64_t word, Model model) {
  if (model == Model::ieee || (word >> 36 & 1) == 0) return acc;
  const int shift = static_cast<int>(word >> 32 & 0xF) + 1;
  return std::clamp<std::int32_t>(acc >> shift, INT16_MIN, INT16_MAX);
}

/// Step 3, first rounding.
Magnitude cut(std::int32_t acc, Accumulator accumulator) {
  const auto magnitude = static_cast<std::uint64_t>(std::abs(std::int64_t{acc}));
  const int precision = accumulator == Accumulator::float32 ? 24 : 16;
  const int dropped = std::max(bit_length(magnitude) - precision, 0);
  if (accumulator == Accumulator::truncate16) return {magnitude >> dropped, dropped};
  if (accumulator == Accumulator::half_up16) {
    const std::int64_t half = (std::int64_t{1} << dropped) / 2;
    return {static_cast<std::uint64_t>(std::abs((acc + half) >> dropped)), dropped};
  }
  return round_to_multiple({magnitude, 0}, dropped);
}

/// Step 3, second rounding: the float32 bits of acc · M.
std::uint32_t multiply(std::int32_t acc, std::uint32_t multiplier, Accumulator accumulator) {
  const std::uint32_t sign = (acc < 0 ? kSignBit : 0) ^ (multiplier & kSignBit);
  const std::uint32_t unsigned_multiplier = multiplier & ~kSignBit;
  if (unsigned_multiplier >= kFloat32.infinity) {
    const bool is_nan = unsigned_multiplier > kFloat32.infinity || acc == 0;
    return sign | kFloat32.infinity | (is_nan ? 1 : 0);
  }
  const Magnitude a = cut(acc, accumulator);
  const Magnitude b = decode_finite_float32(multiplier);
  return sign | encode({a.significand * b.significand, a.exponent + b.exponent}, kFloat32);
}

}  // namespace

/// Step 3, third rounding.
std::uint16_t round_to_half(std::uint32_t float_bits, Overflow overflow) {
  const std::uint32_t unsigned_bits = float_bits & ~kSignBit;
  if (unsigned_bits > kFloat32.infinity) return kHalfNan;
  std::uint32_t half = unsigned_bits == kFloat32.infinity
                           ? kFloat16.infinity
                           : encode(decode_finite_float32(float_bits), kFloat16);
  if (half == kFloat16.infinity && overflow == Overflow::saturate) half = kLargestHalf;
  return static_cast<std::uint16_t>((float_bits & kSignBit) >> 16 | half);
}

std::uint16_t output_bits(std::int32_t dot, std::int32_t bias, std::uint64_t word,
                          const Numerics& numerics) {
  const std::int32_t acc = apply_mcb(add_bias(dot, bias, numerics.model), word, numerics.model);
  auto multiplier = static_cast<std::uint32_t>(word);
  if (numerics.scale_bits == 19) multiplier = multiplier >> 13 << 13;
  return round_to_half(multiply(acc, multiplier, numerics.accumulator),
                       numerics.effective_overflow());
}

std::uint16_t dequantize(std::int32_t dot, std::int32_t bias, std::uint64_t deq_scale,
                         const Numerics& numerics) {
  check_deq_scales(deq_scale, numerics);
  return output_bits(dot, bias, deq_scale, numerics);
}

void accumulate(Int8View x, Int8View dense, Bias bias, MatrixView<std::int32_t> accumulators,
                const Numerics& numerics, int threads) {
  check_product(x, dense.rows(), dense.cols(), accumulators, /*strict=*/false);
  check_bias(bias, dense.rows());
  for_each_dot(x, dense, threads, [&](Index i, Index j, std::int32_t dot) {
    accumulators(i, j) = add_bias(dot, bias.empty() ? 0 : bias[j], numerics.model);
  });
}

void linear(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale, MatrixView<Half> output,
            const Numerics& numerics, int threads) {
  check_product(x, dense.rows(), dense.cols(), output, /*strict=*/false);
  check_columns(bias, deq_scale, dense.rows(), numerics);
  for_each_dot(x, dense, threads, [&](Index i, Index j, std::int32_t dot) {
    const std::uint16_t bits = output_bits(dot, bias.empty() ? 0 : bias[j], deq_scale[j], numerics);
    std::memcpy(static_cast<void*>(&output(i, j)), &bits, sizeof(bits));
  });
}

}  // namespace linsparse::reference
