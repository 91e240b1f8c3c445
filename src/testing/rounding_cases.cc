// The suite's cases about the way from an accumulator to float16. Random data almost never lands on
// a tie or an edge, so most of these choose each column's accumulator, and reach it through the
// bias.
#include <algorithm>
#include <array>
#include <limits>

#include "testing/recipes.h"

namespace linsparse::testing {
namespace {

constexpr std::uint64_t kNegative = std::uint64_t{1} << 31;

struct Column {
  std::int64_t accumulator;
  std::uint64_t deq_scale;
};

/// The middle row of x gives the accumulators that `Choose` asks for, with either sign, and the
/// rows around it give their neighbours.
template <Column (*Choose)(Index column, SplitMix64& random)>
void aimed(Case& inputs, SplitMix64& random) {
  const Index middle = inputs.m / 2;
  for (Index i = 0; i < inputs.m; ++i) {
    if (i > 0) std::copy_n(inputs.x.begin(), inputs.k, inputs.x.begin() + i * inputs.k);
    inputs.x[i * inputs.k] = static_cast<std::int8_t>(i - middle);
  }
  std::vector<std::int64_t> accumulators(inputs.n);
  for (Index j = 0; j < inputs.n; ++j) {
    inputs.dense[j * inputs.k] = 1;
    const Column column = Choose(j, random);
    accumulators[j] = random() % 2 == 0 ? column.accumulator : -column.accumulator;
    inputs.deq_scale[j] = column.deq_scale;
  }
  aim_bias(inputs, middle, accumulators);
}

std::int64_t with_bits(int bits, SplitMix64& random) {
  return random.between(std::int64_t{1} << (bits - 1), (std::int64_t{1} << bits) - 1);
}

/// An odd number of 12 bits lies halfway between two float16 significands.
std::int64_t tie(SplitMix64& random) { return with_bits(12, random) | 1; }

Column rounding_tie(Index column, SplitMix64& random) {
  const int shift = static_cast<int>(column % 5);
  return {tie(random) << shift, scale_word(static_cast<int>(random.between(-20, 0)))};
}

/// The exact product is within a float32 step of a tie. Rounding it to float32 often makes it one,
/// and so changes the side that it falls on.
Column near_tie(int accumulator_bits, SplitMix64& random) {
  const std::int64_t accumulator = with_bits(accumulator_bits, random);
  std::int64_t product = tie(random);
  while (product / accumulator < (1 << 23)) product *= 2;
  const std::int64_t significand =
      std::min<std::int64_t>((product + accumulator / 2) / accumulator, 0xFFFFFF);
  return {accumulator, scale_word(-accumulator_bits, significand)};
}

Column double_rounding(Index /*column*/, SplitMix64& random) { return near_tie(15, random); }

Column wide_accumulator(Index column, SplitMix64& random) {
  return near_tie(25 + static_cast<int>(column % 5), random);
}

/// A power of two as the scale, and an accumulator off a tie by a distance of any size: whether the
/// distance survives shows how many bits are kept, and how the rest are dropped.
Column accumulator_bits(Index column, SplitMix64& random) {
  const int shift = 5 + static_cast<int>(column % 14);
  const int distance_bits = shift - static_cast<int>(random.between(1, std::min(shift - 1, 14)));
  const std::int64_t distance = with_bits(distance_bits, random);
  const std::int64_t centre = tie(random) << shift;
  return {random() % 2 == 0 ? centre + distance : centre - distance, scale_word(-shift)};
}

Column scale_bits(Index /*column*/, SplitMix64& random) {
  const std::int64_t accumulator = with_bits(14, random);
  return {accumulator, scale_word(-10, with_bits(24, random))};
}

/// Multiples of half the least subnormal, up into the normal range; and the same off the ties.
Column subnormal(Index column, SplitMix64& random) {
  const std::int64_t accumulator = with_bits(1 + static_cast<int>(column / 2 % 12), random);
  return {accumulator, column % 2 == 0 ? scale_word(-25) : scale_word(-26, with_bits(24, random))};
}

Column signed_zero(Index column, SplitMix64& /*random*/) {
  constexpr std::uint64_t kLeastFloat32 = 1;
  constexpr std::array<Column, 4> kColumns{
      {{0, scale_word(0)}, {1000, 0}, {1000, scale_word(-40)}, {1000, kLeastFloat32}}};
  Column chosen = kColumns[column % 4];
  if (column / 4 % 2 == 1) chosen.deq_scale |= kNegative;
  return chosen;
}

/// 65504 is the largest float16, and 65520 the first number that rounds past it.
Column float16_overflow(Index column, SplitMix64& /*random*/) {
  constexpr std::array<Column, 6> kColumns{{{65504, scale_word(0)},
                                            {65520, scale_word(0)},
                                            {4095, scale_word(4)},
                                            {1000, scale_word(10)},
                                            {1000, scale_word(10) | kNegative},
                                            {1000, scale_word(127)}}};
  return kColumns[column % 6];
}

/// The bias starts near an end of int32 and every product moves toward that end, so saturating at
/// each step and saturating once agree.
void int32_overflow(Case& inputs, SplitMix64& random) {
  using Limits = std::numeric_limits<std::int32_t>;
  fill_between(inputs.x, 0, 9, random);
  fill_between(inputs.dense, 0, 4, random);
  for (Index j = 0; j < inputs.n; ++j) {
    // Products average 9, so about half the sums cross the end.
    const auto room = static_cast<std::int32_t>(random.between(0, 18 * inputs.k));
    inputs.bias[j] = j % 2 == 0 ? Limits::max() - room : Limits::min() + room;
    for (Index c = 0; j % 2 == 1 && c < inputs.k; ++c) inputs.dense[j * inputs.k + c] *= -1;
  }
  inputs.deq_scale.assign(inputs.n, scale_word(-20));
}

/// Every shift; results small enough to show how it rounds, and large enough to saturate.
Column shifted_scale(Index column, SplitMix64& random) {
  const int shift = 1 + static_cast<int>(column % 16);
  const int bits = std::min(shift + (column / 16 % 4 == 0 ? 17 : 8), 30);
  return {with_bits(bits, random), make_deq_scale(0x1p-15F, shift)};
}

void negative_scales(Case& inputs, SplitMix64& random) {
  for (std::uint64_t& word : inputs.deq_scale) word |= random() & kNegative;
}

void scale_flags(Case& inputs, SplitMix64& random) {
  // Bits 37–47, and the shift field, which counts only beside bit 36.
  constexpr std::uint64_t kIdleBits = 0xFFEF'0000'0000;
  for (std::uint64_t& word : inputs.deq_scale) word |= random() & kIdleBits;
}

}  // namespace

std::vector<Recipe> rounding_recipes() {
  // clang-format off
  return {
      {"negative_scales", "scales of either sign", {4, 320}, 128, negative_scales},
      {"scale_bits", "scales that need all 24 bits of their significand", {3, 320}, 256, aimed<scale_bits>},
      {"rounding_ties", "products halfway between two float16 values", {3, 320}, 128, aimed<rounding_tie>},
      {"double_rounding", "products that become ties when rounded to float32", {3, 320}, 256, aimed<double_rounding>},
      {"wide_accumulators", "accumulators that are rounded to float32 before scaling", {5, 320}, 256, aimed<wide_accumulator>},
      {"accumulator_bits", "accumulators whose low bits decide a rounding", {3, 320}, 512, aimed<accumulator_bits>},
      {"subnormals", "subnormal outputs and their ties", {3, 320}, 128, aimed<subnormal>},
      {"signed_zeros", "zeros of either sign; underflow", {3, 320}, 128, aimed<signed_zero>},
      {"float16_overflow", "outputs at and past the largest float16", {3, 320}, 128, aimed<float16_overflow>},
      {"int32_overflow", "a bias that takes the sum past int32", {4, 320}, 128, int32_overflow},
      {"shifted_scales", "scale words that shift and narrow the accumulator (bit 36)", {3, 320}, 128, aimed<shifted_scale>},
      {"scale_flags", "bits of a scale word that have no effect", {4, 320}, 128, scale_flags},
  };
  // clang-format on
}

}  // namespace linsparse::testing
