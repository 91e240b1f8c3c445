// Seeded test data. It is made with integer arithmetic alone, so a seed gives the same values on
// every platform.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "linsparse/matrix.h"

namespace linsparse {

/// Steele, Lea and Flood's SplitMix64.
class SplitMix64 {
 public:
  explicit SplitMix64(std::uint64_t seed) : state_(seed) {}

  std::uint64_t operator()() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
  }

  /// A value in `low … high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>((*this)() % static_cast<std::uint64_t>(high - low + 1));
  }

 private:
  std::uint64_t state_;
};

enum class Distribution {
  bell,     ///< −8 … 7, bell-shaped with σ = 2.4, and 1.1 % outliers from all of int8.
  pruned,   ///< `bell` with 60 % set to zero.
  sparse,   ///< `bell` with 97 % set to zero.
  uniform,  ///< All of int8, which does not compress.
  lowbit,   ///< Like msModelSlim's most used W8A8S recipe: σ = 3.8, and 4 % outside −8 … 7.
  m6,       ///< Like its recipe for Qwen3: σ = 2.6, and 0.4 % outside −8 … 7.
};

std::string_view name(Distribution distribution);
Distribution parse_distribution(std::string_view name);

void fill_random(MatrixView<std::int8_t> values, Distribution distribution, std::uint64_t seed);

inline Int8Matrix random_matrix(Index rows, Index cols, Distribution distribution,
                                std::uint64_t seed) {
  return detail::filled<std::int8_t>("matrix", rows, cols,
                                     [&](auto values) { fill_random(values, distribution, seed); });
}

/// n values within ±2¹⁶.
std::vector<std::int32_t> random_bias(Index n, std::uint64_t seed);

/// n words whose multipliers lie in 2⁻¹⁴ … 2⁻¹⁰ and use all of float32's significand.
std::vector<std::uint64_t> random_deq_scales(Index n, std::uint64_t seed);

}  // namespace linsparse
