#include "linsparse/generate.h"

#include <initializer_list>

#include "linsparse/interrupt.h"
#include "support/names.h"

namespace linsparse {
namespace {

constexpr Names<Distribution, 6> kDistributions{
    "distribution", {"bell", "pruned", "sparse", "uniform", "lowbit", "m6"}};

/// Equally likely values, whose number is a power of two.
using Urn = std::vector<std::int8_t>;

/// `counts` says how often each value occurs, from `lowest` up.
Urn urn_from(int lowest, std::initializer_list<int> counts) {
  Urn urn;
  for (const int count : counts) urn.insert(urn.end(), count, static_cast<std::int8_t>(lowest++));
  return urn;
}

/// `counts` says how often 0, ±1, ±2 … each occur.
Urn symmetric_urn(std::initializer_list<int> counts) {
  Urn urn = urn_from(0, counts);
  const std::size_t size = urn.size();
  for (std::size_t i = *counts.begin(); i < size; ++i)
    urn.push_back(static_cast<std::int8_t>(-urn[i]));
  return urn;
}

struct Mixture {
  Urn urn;
  int uniform_per_mille = 0;
  int zero_percent = 0;
};

Mixture mixture_of(Distribution distribution) {
  // Real layers differ in spread, so their tails are heavier than one normal's. These two are even
  // mixtures of two rounded normals, whose variances lie 40 % and 30 % either side of the mean.
  if (distribution == Distribution::lowbit) {
    return {symmetric_urn({7342, 7022, 6156, 4970, 3725, 2620, 1753, 1130, 708, 434, 259, 150, 83,
                           45, 23, 11, 5, 2, 1})};
  }
  if (distribution == Distribution::m6) {
    return {symmetric_urn({10408, 9563, 7450, 4971, 2889, 1495, 704, 305, 122, 45, 15, 4, 1})};
  }
  // The rounded normal with σ = 2.4, whose tails fall to the ends.
  return {urn_from(-8, {4, 10, 31, 80, 171, 313, 481, 620, 676, 620, 481, 313, 171, 80, 31, 14}),
          distribution == Distribution::uniform ? 1000 : 11,
          distribution == Distribution::pruned   ? 60
          : distribution == Distribution::sparse ? 97
                                                 : 0};
}

}  // namespace

std::string_view name(Distribution distribution) { return kDistributions.of(distribution); }
Distribution parse_distribution(std::string_view name) { return kDistributions.parse(name); }

void fill_random(MatrixView<std::int8_t> values, Distribution distribution, std::uint64_t seed) {
  const auto [urn, uniform_per_mille, zero_percent] = mixture_of(distribution);
  const std::int8_t* const choices = urn.data();
  const std::size_t mask = urn.size() - 1;
  SplitMix64 random(seed);
  for (Index row = 0; row < values.rows(); ++row) {
    check_interrupt();
    for (Index col = 0; col < values.cols(); ++col) {
      const std::uint64_t bits = random();
      const bool is_uniform =
          static_cast<int>((bits >> 16 & 0xFFFF) * 1000 >> 16) < uniform_per_mille;
      const bool is_kept = static_cast<int>((bits >> 32 & 0xFFFF) * 100 >> 16) >= zero_percent;
      const auto value = is_uniform ? static_cast<std::int8_t>(bits) : choices[bits & mask];
      values(row, col) = static_cast<std::int8_t>(value * static_cast<int>(is_kept));
    }
  }
}

std::vector<std::int32_t> random_bias(Index n, std::uint64_t seed) {
  SplitMix64 random(seed);
  std::vector<std::int32_t> bias(detail::checked_cols("bias", 1, n));
  for (std::int32_t& value : bias) value = static_cast<std::int32_t>(random.between(-65536, 65536));
  return bias;
}

std::vector<std::uint64_t> random_deq_scales(Index n, std::uint64_t seed) {
  constexpr std::int64_t kLowest = (127 - 14) << 23;
  constexpr std::int64_t kHighest = (127 - 10) << 23;
  SplitMix64 random(seed);
  std::vector<std::uint64_t> words(detail::checked_cols("deq_scale", 1, n));
  for (std::uint64_t& word : words) word = random.between(kLowest, kHighest);
  return words;
}

}  // namespace linsparse
