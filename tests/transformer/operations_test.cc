// Each operation against its formula in float64, and the same bits from every kernel set.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "transformer/elementary.h"
#include "transformer/transformer.h"

namespace linsparse::transformer {
namespace {

using Doubles = Matrix<double>;

/// The standard fixes this engine's numbers, but not what its distributions make of them.
HalfMatrix random_halves(Index rows, Index cols, unsigned seed, float limit = 2) {
  std::mt19937 engine(seed);
  HalfMatrix values(rows, cols);
  for (Half& value : values.reshaped<Eigen::RowMajor>()) {
    value = Half(limit * (static_cast<float>(engine() % 65536) / 32768 - 1));
  }
  return values;
}

Doubles wide(const HalfMatrix& values) { return values.cast<float>().cast<double>(); }

/// Each row holds one token's heads.
template <class Values>
auto heads_of(Values& values, Index heads) {
  using T = std::remove_pointer_t<decltype(values.data())>;
  const Index width = values.cols() / heads;
  return Heads<T>{values.data(), 1, heads, values.rows(), width, 0, width, values.cols()};
}

std::uint32_t fnv1a(const HalfMatrix& values) {
  std::uint32_t hash = 2166136261;
  for (Index i = 0; i < values.size(); ++i) hash = (hash ^ to_bits(values.data()[i])) * 16777619;
  return hash;
}

/// The digest holds every CPU to the same bits. `slack` is the error allowed beyond rounding.
void expect_everywhere(const Doubles& expected, double slack, std::uint32_t digest,
                       const std::function<void(HalfMatrix&, const Options&)>& operation) {
  for (const auto& kernels : available_kernels()) {
    for (const int threads : {1, 3}) {
      Options options;
      options.kernels = kernels;
      options.threads = threads;
      HalfMatrix y(expected.rows(), expected.cols());
      operation(y, options);
      const Doubles excess = (wide(y) - expected).cwiseAbs() - expected.cwiseAbs() / 2048;
      EXPECT_LT(excess.maxCoeff<Eigen::PropagateNaN>(), slack) << kernels;
      EXPECT_EQ(fnv1a(y), digest) << kernels << ", threads: " << threads;
    }
  }
}

TEST(Elementary, AgreesWithTheCLibrary) {
  for (double angle = -3; angle < 1e8; angle += 0.01 + std::abs(angle) / 50) {
    EXPECT_NEAR(sine(angle), std::sin(angle), 1e-12) << angle;
    EXPECT_NEAR(cosine(angle), std::cos(angle), 1e-12) << angle;
  }
  for (double x = -300; x < 300; x += 0.37) {
    EXPECT_NEAR(exponential(x) / std::exp(x), 1, 1e-12) << x;
    EXPECT_NEAR(softplus(x) / std::log1p(std::exp(x)), 1, 1e-12) << x;
  }
}

TEST(RmsNorm, RoundsBeforeTheBiasOnlyForVllm) {
  const HalfMatrix x = random_halves(9, 203, 1, 300);
  const HalfMatrix weight = random_halves(1, 203, 2);
  const HalfMatrix bias = random_halves(1, 203, 3);
  Doubles expected = wide(x);
  for (auto row : expected.rowwise()) {
    row = row.cwiseProduct(wide(weight)) / std::sqrt(row.squaredNorm() / 203 + 100) + wide(bias);
  }
  expect_everywhere(expected, 1e-6, 0x7B502EFC, [&](HalfMatrix& y, const Options& options) {
    rms_norm(x, {weight, bias, 100, Runtime::mindie}, y, options);
  });

  HalfMatrix biased(9, 203), plain(9, 203);
  rms_norm(x, {weight, bias, 100, Runtime::vllm}, biased, {});
  rms_norm(x, {weight, {}, 100, Runtime::vllm}, plain, {});
  EXPECT_EQ(fnv1a(biased), fnv1a(plain.rowwise() + bias.row(0)));
}

TEST(Activate, TakesEveryFiniteFloat16) {
  HalfMatrix x(2, 0x7C00);
  for (int i = 0; i < 0x7C00; ++i) x.col(i) << from_bits(i), from_bits(i | 0x8000);
  const HalfMatrix factors = random_halves(2, 0x7C00, 1, 0.9F);
  const Doubles sigmoids = 1 / (1 + (-wide(x).array()).exp());
  expect_everywhere(sigmoids, 2e-7, 0x620C8C9D, [&](HalfMatrix& y, const Options& options) {
    activate(Activation::sigmoid, x, {}, y, options);
  });
  const Doubles products = wide(x).cwiseProduct(sigmoids).cwiseProduct(wide(factors));
  expect_everywhere(products, 1e-6, 0xC13BC33A, [&](HalfMatrix& y, const Options& options) {
    activate(Activation::silu, x, factors, y, options);
  });
}

TEST(Rotate, TurnsPairsAndCopiesTheRest) {
  constexpr Index kHeads = 3, kTokens = 5, kPairs = 19;
  const HalfMatrix x = random_halves(2 * kTokens * kHeads, 50, 1);
  const HalfMatrix cosines = random_halves(kTokens, 2 * kPairs, 2, 1);
  const HalfMatrix sines = random_halves(kTokens, 2 * kPairs, 3, 1);
  const Doubles given = wide(x), c = wide(cosines), s = wide(sines);
  Doubles expected = given;
  for (Index row = 0; row < x.rows(); ++row) {
    const Index token = row / kHeads % kTokens;
    for (Index i = 0, j = kPairs; i < kPairs; ++i, ++j) {
      expected(row, i) = given(row, i) * c(token, i) - given(row, j) * s(token, i);
      expected(row, j) = given(row, j) * c(token, j) + given(row, i) * s(token, j);
    }
  }
  expect_everywhere(expected, 1e-6, 0xBD9B2543, [&](HalfMatrix& y, const Options& options) {
    rotate(x, kHeads, cosines, sines, y, options);
  });
}

class Attend : public testing::Test {
 protected:
  static constexpr Index kTokens = 70, kHeads = 4, kKvHeads = 2, kWidth = 22;

  Attention causal() const {
    return {heads_of(q, kHeads), heads_of(k, kKvHeads), heads_of(v, kKvHeads), {}, true, 0.4F};
  }

  static HalfMatrix run(const Attention& attention) {
    HalfMatrix y(attention.queries.tokens, kHeads * kWidth);
    attend(attention, heads_of(y, kHeads), {});
    return y;
  }

  HalfMatrix q = random_halves(kTokens, kHeads* kWidth, 1);
  HalfMatrix k = random_halves(kTokens, kKvHeads* kWidth, 2);
  HalfMatrix v = random_halves(kTokens, kKvHeads* kWidth, 3);
};

TEST_F(Attend, IsTheSoftmaxOfEarlierKeys) {
  Doubles expected(kTokens, kHeads * kWidth);
  for (Index head = 0; head < kHeads; ++head) {
    const auto part = [](const HalfMatrix& x, Index i) {
      return wide(x.middleCols(i * kWidth, kWidth));
    };
    const Doubles scores = part(q, head).lazyProduct(part(k, head / 2).transpose());
    const Doubles weights = (0.4 * scores).array().exp().matrix().triangularView<Eigen::Lower>();
    expected.middleCols(head * kWidth, kWidth) =
        weights.lazyProduct(part(v, head / 2)).array().colwise() / weights.rowwise().sum().array();
  }
  expect_everywhere(expected, 2e-4, 0xCD9A3EAF, [&](HalfMatrix& y, const Options& options) {
    attend(causal(), heads_of(y, kHeads), options);
  });
}

TEST_F(Attend, HiddenKeysChangeNoBit) {
  constexpr Index kPadding = 5;
  Matrix<std::uint8_t> visible = Matrix<std::uint8_t>::Zero(kTokens, kTokens);
  visible.triangularView<Eigen::Lower>().setOnes();
  visible.leftCols(kPadding).setZero();
  Attention padded = causal();
  padded.mask = {visible.data(), 1, kHeads, kTokens, kTokens, 0, 0, kTokens};
  Attention alone = causal();
  for (Heads<const Half>* tensor : {&alone.queries, &alone.keys, &alone.values}) {
    tensor->data = tensor->row(0, 0, kPadding);
    tensor->tokens -= kPadding;
  }
  const HalfMatrix y = run(padded);
  EXPECT_EQ(fnv1a(y.bottomRows(kTokens - kPadding)), fnv1a(run(alone)));
  EXPECT_EQ(wide(y.topRows(kPadding)).norm(), 0);
}

TEST_F(Attend, AnInfiniteKeyGivesNanToThoseThatSeeIt) {
  k(40, 3) = std::numeric_limits<Half>::infinity();
  const HalfMatrix y = run(causal());
  EXPECT_TRUE(is_finite(y.topRows(40)));
  EXPECT_FALSE(is_finite(y.bottomRows(30)));
}

TEST_F(Attend, RefusesShapesThatDoNotFit) {
  Attention attention = causal();
  --attention.values.tokens;
  EXPECT_THROW(run(attention), Error);
}

TEST(DeltaRule, FollowsTheRecurrence) {
  constexpr Index kTokens = 12, kHeads = 2, kKeyWidth = 20, kWidth = 70;
  const HalfMatrix q = random_halves(kTokens, kKeyWidth, 1);
  const HalfMatrix k = random_halves(kTokens, kKeyWidth, 2);
  const HalfMatrix v = random_halves(kTokens, kHeads * kWidth, 3);
  const HalfMatrix a = random_halves(kTokens, kHeads, 4), b = random_halves(kTokens, kHeads, 5);
  const std::vector<float> a_log{-2, 0.5F}, dt_bias{0.25F, -1};
  Doubles expected(kTokens, kHeads * kWidth);
  for (Index head = 0; head < kHeads; ++head) {
    Doubles state = Doubles::Zero(kKeyWidth, kWidth);
    for (Index t = 0; t < kTokens; ++t) {
      const Doubles key = wide(k.row(t)).normalized(), query = wide(q.row(t)).normalized();
      state *= std::pow(1 + std::exp(wide(a)(t, head) + dt_bias[head]), -std::exp(a_log[head]));
      const Doubles miss = wide(v.block(t, head * kWidth, 1, kWidth)) - key.lazyProduct(state);
      state += key.transpose().lazyProduct(miss) / (1 + std::exp(-wide(b)(t, head)));
      expected.block(t, head * kWidth, 1, kWidth) = query.lazyProduct(state) / std::sqrt(kKeyWidth);
    }
  }
  const DeltaRule rule{heads_of(q, 1), heads_of(k, 1), heads_of(v, kHeads), a, b, a_log, dt_bias};
  expect_everywhere(expected, 2e-4, 0xEB47B11D, [&](HalfMatrix& y, const Options& options) {
    Matrix<float> state = Matrix<float>::Zero(kKeyWidth, kHeads * kWidth);
    run_delta_rule(rule, heads_of(state, kHeads), heads_of(y, kHeads), options);
  });
}

}  // namespace
}  // namespace linsparse::transformer
