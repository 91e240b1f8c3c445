// How the suite's cases are made. Every recipe draws with integer arithmetic alone, and at most
// once in an expression, since compilers differ in the order in which they evaluate arguments.
#pragma once

#include <string_view>
#include <vector>

#include "linsparse/cases.h"

namespace linsparse::testing {

struct Recipe {
  std::string_view name;
  std::string_view covers;  ///< Without commas or quotes: it goes into a CSV file as it is.
  Shape x_shape;
  Index n;
  /// Changes an ordinary case. If it leaves `weight` empty, `dense` is
  /// compressed afterwards.
  void (*prepare)(Case& inputs, SplitMix64& random) = nullptr;
  Distribution distribution = Distribution::bell;  ///< Of the ordinary case's weight.
};

/// Cases about shapes, the compressed format and integer sums.
std::vector<Recipe> weight_recipes();
/// Cases about the way from an accumulator to float16.
std::vector<Recipe> rounding_recipes();

/// Sets `weight` and `index` from `dense` and `mode`.
void compress_weight(Case& inputs);

/// Sets the bias so that one row of x gives these accumulators.
void aim_bias(Case& inputs, Index row, const std::vector<std::int64_t>& accumulators);

inline void fill_between(std::vector<std::int8_t>& values, int low, int high, SplitMix64& random) {
  for (std::int8_t& value : values) value = static_cast<std::int8_t>(random.between(low, high));
}

/// The word for `significand · 2^(exponent − 23)`, where the significand has 24 bits.
constexpr std::uint64_t scale_word(int exponent, std::uint64_t significand = 1U << 23) {
  return static_cast<std::uint64_t>(exponent + 127) << 23 | (significand & 0x7FFFFF);
}

}  // namespace linsparse::testing
