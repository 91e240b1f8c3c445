#include "linsparse/generate.h"

#include <algorithm>
#include <array>

#include "support/names.h"

namespace linsparse {
namespace {

constexpr Names<Distribution, 4> kDistributions{"distribution",
                                                {"bell", "pruned", "sparse", "uniform"}};

constexpr int kOutliersPerMille = 11;

/// Each of 4096 equally likely entries holds a value of the rounded normal with σ = 2.4.
constexpr auto kBell = [] {
  // 4096 · Φ((v + ½) / 2.4) for v = −8 … 7; the tails fall to the ends.
  constexpr int kCumulative[] = {4,    14,   45,   125,  296,  609,  1090, 1710,
                                 2386, 3006, 3487, 3800, 3971, 4051, 4082, 4096};
  std::array<std::int8_t, 4096> values{};
  for (int entry = 0, step = 0; entry < 4096; ++entry) {
    if (entry == kCumulative[step]) ++step;
    values[entry] = static_cast<std::int8_t>(step - 8);
  }
  return values;
}();

}  // namespace

std::string_view name(Distribution distribution) { return kDistributions.of(distribution); }
Distribution parse_distribution(std::string_view name) { return kDistributions.parse(name); }

void fill_random(MatrixView<std::int8_t> values, Distribution distribution, std::uint64_t seed) {
  const int zero_percent = distribution == Distribution::pruned   ? 60
                           : distribution == Distribution::sparse ? 97
                                                                  : 0;
  const int uniform_per_mille = distribution == Distribution::uniform ? 1000 : kOutliersPerMille;
  SplitMix64 random(seed);
  for (Index row = 0; row < values.rows(); ++row) {
    for (Index col = 0; col < values.cols(); ++col) {
      const std::uint64_t bits = random();
      const bool is_uniform =
          static_cast<int>((bits >> 16 & 0xFFFF) * 1000 >> 16) < uniform_per_mille;
      const bool is_kept = static_cast<int>((bits >> 32 & 0xFFFF) * 100 >> 16) >= zero_percent;
      const auto value = is_uniform ? static_cast<std::int8_t>(bits) : kBell[bits % kBell.size()];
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
