// The float16 layer against its reference.
#include <cfenv>

#include "support/guarded.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

/// Both signs, and magnitudes from subnormal to 8, so that the order of a sum shows in its bits.
HalfMatrix random_halves(Index rows, Index cols, std::uint64_t seed) {
  SplitMix64 random(seed);
  HalfMatrix values(rows, cols);
  for (Half* value = values.data(); value < values.data() + rows * cols; ++value) {
    const std::uint64_t bits = random();
    *value = from_bits(static_cast<std::uint16_t>(bits % 0x4800 | (bits >> 63) << 15));
  }
  return values;
}

HalfMatrix one_row(std::initializer_list<float> values) {
  HalfMatrix row(1, values.size());
  std::transform(values.begin(), values.end(), row.data(), [](float value) { return Half(value); });
  return row;
}

class HalfProduct : public EachKernelSet {
 protected:
  static void expect_exact(Index m, Index n, Index k, int threads = 1) {
    SCOPED_TRACE(to_string({m, n, k, threads}));
    const HalfMatrix x = random_halves(m, k, m);
    const HalfMatrix dense = random_halves(n, k, n + k);
    const HalfMatrix bias = random_halves(1, n, 7);
    const Guarded<Half> guarded_x(x.data(), x.size());
    const Guarded<Half> output(m * n);
    const HalfLayer layer = HalfLayer::from_dense(dense, bias, options(threads));
    EXPECT_TRUE(layer.run({guarded_x.data(), m, k}, {output.data(), m, n}));
    EXPECT_TRUE(same_bits(HalfMatrix(Eigen::Map<HalfMatrix>(output.data(), m, n)),
                          reference::half_linear(x, dense, bias)));
  }

  /// The bits of one dot product, which the reference must give too.
  static std::uint16_t dot(const HalfMatrix& x, const HalfMatrix& weight) {
    HalfMatrix y(1, 1);
    const bool is_finite = HalfLayer::from_dense(weight, {}, options()).run(x, y);
    EXPECT_EQ(is_finite, (to_bits(y(0, 0)) & 0x7C00) != 0x7C00);
    EXPECT_TRUE(same_bits(y, reference::half_linear(x, weight)));
    return to_bits(y(0, 0));
  }
};
ON_EACH_KERNEL_SET(HalfProduct);

TEST_P(HalfProduct, IsExactForEveryShapeOfPatch) {
  for (Index m = 1; m <= 26; ++m) expect_exact(m, 128 + 32 * (m % 3) + 7, 70);
  for (const Index m : {1, 2, 5}) {
    for (const Index n : {1, 32, 33, 96, 97}) expect_exact(m, n, 40);
  }
  for (const Index k : {1, 15, 255, 256, 257, 600}) expect_exact(3, 40, k);
}

TEST_P(HalfProduct, IsExactAtAnyThreadCount) {
  expect_exact(1, 700, 2000, 8);
  expect_exact(600, 40, 300, 8);
  expect_exact(9000, 3, 5, 2);
}

TEST_P(HalfProduct, AddsInTheOrderOfKAndRoundsOnce) {
  // float32 loses the 1 beside 2^24.
  EXPECT_EQ(dot(one_row({4096, 1, -4096}), one_row({4096, 1, 4096})), 0x0000);
  EXPECT_EQ(dot(one_row({4096, -4096, 1}), one_row({4096, 4096, 1})), 0x3C00);
  // float16 would lose each 1 beside 2048.
  EXPECT_EQ(dot(one_row({2048, 1, 1}), one_row({1, 1, 1})), 0x6801);
}

TEST_P(HalfProduct, GivesInfinityAndOneNan) {
  EXPECT_EQ(dot(one_row({65504, 15.5}), one_row({1, 1})), 0x7BFF);
  EXPECT_EQ(dot(one_row({65504, 16}), one_row({-1, -1})), 0xFC00);
  EXPECT_EQ(dot(one_row({INFINITY}), one_row({0})), 0x7E00);
  EXPECT_EQ(dot(HalfMatrix::Constant(1, 1, from_bits(0xFD55)), one_row({1})), 0x7E00);
}

TEST_P(HalfProduct, IgnoresTheCallersRoundingMode) {
  const HalfMatrix x = random_halves(4, 300, 1);
  const HalfMatrix dense = random_halves(200, 300, 2);
  const HalfMatrix expected = reference::half_linear(x, dense);
  std::fesetround(FE_UPWARD);
  const HalfMatrix y = HalfLayer::from_dense(dense, {}, options())(x);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same_bits(y, expected));
}

TEST_P(HalfProduct, TakesAnyStrides) {
  const HalfMatrix x = random_halves(300, 5, 1);
  const HalfMatrix dense = random_halves(300, 70, 2);
  HalfMatrix y(70, 5);
  HalfLayer::from_dense(dense.transpose(), {}, options()).run(x.transpose(), y.transpose());
  EXPECT_TRUE(same_bits(HalfMatrix(y.transpose()),
                        reference::half_linear(x.transpose(), dense.transpose())));
}

TEST_P(HalfProduct, KeepsACompressedWeightWhole) {
  for (const auto& [n, k] : {std::pair{1, 1}, {130, 129}, {300, 400}}) {
    HalfMatrix dense = random_halves(n, k, 3);
    dense.leftCols(k / 2).setZero();
    const Compressed weight =
        compress({reinterpret_cast<const std::int8_t*>(dense.data()), n, 2 * k}, Mode::high);
    EXPECT_TRUE(same_bits(HalfLayer(weight, {}, options(3)).weight(), dense));
  }
}

TEST(HalfLayer, RefusesWhatDoesNotFit) {
  EXPECT_REFUSED(HalfLayer(compress(Int8Matrix(Int8Matrix::Zero(4, 5)))), invalid_tensor_dim,
                 "even number");
  const HalfLayer layer = HalfLayer::from_dense(random_halves(4, 5, 1));
  HalfMatrix y(2, 5);
  EXPECT_REFUSED(layer.run(random_halves(2, 5, 1), y), invalid_tensor_dim, "output: expected");
  EXPECT_REFUSED(layer.read_weight(y), invalid_tensor_dim, "dense: expected");
  EXPECT_REFUSED(layer.read_rows(std::vector<Index>{0, -1}, y), invalid_param, "found -1");
}

}  // namespace
}  // namespace linsparse::test
