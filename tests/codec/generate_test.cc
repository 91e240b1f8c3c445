#include <cmath>

#include "support/testing.h"

namespace linsparse::test {
namespace {

TEST(Distributions, HaveTheStatisticsOfRealExports) {
  const struct {
    Distribution distribution;
    double sigma, percent_past_4_bits, percent_past_5_bits;
  } recipes[] = {{Distribution::lowbit, 3.8, 4.1, 0.02}, {Distribution::m6, 2.6, 0.4, 0}};
  for (const auto& recipe : recipes) {
    const Eigen::ArrayXXd values = random_matrix(512, 1024, recipe.distribution, 1).cast<double>();
    const auto percent_outside = [&](double limit) {
      return 100 * (values < -limit || values >= limit).cast<double>().mean();
    };
    EXPECT_NEAR(values.mean(), 0, 0.02);
    EXPECT_NEAR(std::sqrt(values.square().mean()), recipe.sigma, 0.02);
    EXPECT_NEAR(percent_outside(8), recipe.percent_past_4_bits, recipe.percent_past_4_bits / 10);
    EXPECT_NEAR(percent_outside(16), recipe.percent_past_5_bits, recipe.percent_past_5_bits / 2);
  }
}

TEST(Distributions, KeepTheirValuesForASeed) {
  const std::pair<const char*, std::uint32_t> hashes[] = {
      {"bell", 0xAE8CC8D7},    {"pruned", 0x67484B43}, {"sparse", 0x41C6B1D7},
      {"uniform", 0x697D40F9}, {"lowbit", 0x7450621F}, {"m6", 0xDF94BBA7}};
  for (const auto& [name, expected] : hashes) {
    std::vector<std::int8_t> values(1 << 16);
    fill_random({values.data(), 256, 256}, parse_distribution(name), 7);
    std::uint32_t hash = 0;
    for (const std::int8_t value : values) hash = hash * 31 + static_cast<std::uint8_t>(value);
    EXPECT_EQ(hash, expected) << name;
  }
}

}  // namespace
}  // namespace linsparse::test
