#include <cfenv>

#include "support/testing.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace linsparse::test {
namespace {

/// Sums of every size, often at a tie, and multipliers that spread them from zero to overflow.
struct HardValues {
  explicit HardValues(Model model) : sums(37, 203), bias(203), scales(203) {
    SplitMix64 random(1);
    const auto any_size = [&] {
      const auto bits = static_cast<std::uint32_t>(random()) & ~0U << random() % 24;
      return static_cast<std::int32_t>(bits + random() % 3 - 1) >> random() % 32;
    };
    for (std::int32_t& sum : Span<std::int32_t>(sums.data(), sums.size())) sum = any_size();
    sums.row(0).setConstant(INT32_MIN);
    sums.row(1).setConstant(INT32_MAX);
    sums.row(2).setZero();
    for (Index j = 0; j < 203; ++j) {
      bias[j] = j % 3 == 0 ? any_size() : 0;
      const std::uint64_t highest = model == Model::ieee ? 255 : 254;
      const std::uint64_t exponent = j % 11 == 0 ? j % 2 * highest : random.between(80, 135);
      const std::uint64_t fraction = j % 5 == 0 ? 0 : random() & 0x7FFFFF;
      const std::uint64_t upper = (random() & 0xFFEF) | (j / 16 % 3 == 1 ? 0x10 : 0);
      scales[j] = upper << 32 | (random() & 1) << 31 | exponent << 23 | fraction;
    }
  }

  HalfMatrix expected(const Numerics& numerics) const {
    HalfMatrix output(sums.rows(), sums.cols());
    for (Index i = 0; i < sums.rows(); ++i) {
      for (Index j = 0; j < sums.cols(); ++j) {
        output(i, j) = from_bits(reference::dequantize(sums(i, j), bias[j], scales[j], numerics));
      }
    }
    return output;
  }

  HalfMatrix actual(const Options& options) const {
    HalfMatrix output(sums.rows(), sums.cols());
    dequantize(sums, bias, scales, output, options);
    return output;
  }

  Int32Matrix sums;
  std::vector<std::int32_t> bias;
  std::vector<std::uint64_t> scales;
};

using Dequantize = EachKernelSet;
ON_EACH_KERNEL_SET(Dequantize);

TEST_P(Dequantize, MatchesTheReferenceUnderAllNumerics) {
  for (const Numerics& numerics : all_numerics()) {
    const HardValues values(numerics.model);
    EXPECT_TRUE(same_bits(values.actual(options(1, numerics)), values.expected(numerics)));
  }
}

TEST_P(Dequantize, RoundsRightAroundEveryFloat16) {
  std::vector<std::uint64_t> floats;
  for (std::uint32_t bits = 100U << 23; bits < 145U << 23; bits += 0x1000) {
    floats.insert(floats.end(), {bits - 1, bits, bits + 1});
  }
  const Int32Matrix ones = Int32Matrix::Ones(1, Index(floats.size()));
  for (const Model model : {Model::documented, Model::ieee}) {
    HalfMatrix expected(1, ones.cols());
    for (Index j = 0; j < ones.cols(); ++j) {
      expected.data()[j] = from_bits(reference::round_to_half(floats[j], model));
    }
    EXPECT_TRUE(same_bits(dequantize(ones, floats, options(1, {model})), expected));
  }
}

TEST_P(Dequantize, IgnoresAndKeepsTheCallersRoundingModeOnAllThreads) {
  const HardValues values(Model::documented);
  const Problem problem(40, 512, 512, Distribution::uniform, 1);
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const HalfMatrix from_stage = values.actual(options());
    const HalfMatrix from_operator = problem.run_once(options(12));
    const HalfMatrix from_reference = problem.expected();
    const volatile float one = 1;
    const bool still_rounds_up = one + 1e-10F > 1;
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(still_rounds_up, mode == FE_UPWARD);
    EXPECT_TRUE(same_bits(from_stage, values.expected({})));
    EXPECT_TRUE(same_bits(from_operator, problem.expected()));
    EXPECT_TRUE(same_bits(from_reference, problem.expected()));
  }
}

#if defined(__x86_64__)
// Flush to zero, and read subnormals as zero.
constexpr std::uint64_t kUnusualMode = 0x8040;
std::uint64_t float_control() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }
void set_float_control(std::uint64_t control) { _mm_setcsr(control); }
#elif defined(__aarch64__)
// Flush to zero, and use Arm's alternative float16, which has no infinity.
constexpr std::uint64_t kUnusualMode = 1 << 24 | 1 << 26;
std::uint64_t float_control() {
  std::uint64_t control;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
void set_float_control(std::uint64_t control) { asm volatile("msr fpcr, %0" ::"r"(control)); }
#endif

#if defined(__x86_64__) || defined(__aarch64__)
TEST_P(Dequantize, IgnoresAndKeepsFlushToZeroAndTraps) {
  const HardValues values(Model::ieee);
  const std::uint64_t usual = float_control();
  set_float_control(usual | kUnusualMode);
  feenableexcept(FE_OVERFLOW | FE_INVALID);
  const std::uint64_t before = float_control();
  const HalfMatrix actual = values.actual(options(1, {Model::ieee}));
  const std::uint64_t after = float_control();
  fedisableexcept(FE_ALL_EXCEPT);
  set_float_control(usual);
  EXPECT_EQ(after, before);
  EXPECT_TRUE(same_bits(actual, values.expected({Model::ieee})));
}
#endif

TEST(ReferenceRounding, GivesKnownAnswers) {
  const auto half = [](std::int32_t dot, float scale, Numerics numerics = {}, int shift = 0) {
    return reference::dequantize(dot, 0, make_deq_scale(scale, shift), numerics);
  };
  EXPECT_EQ(half(1, 1), 0x3C00);
  EXPECT_EQ(half(0, -1), 0x8000);
  EXPECT_EQ(half(2049, 1), 0x6800);  // Ties go to even,
  EXPECT_EQ(half(2051, 1), 0x6802);
  EXPECT_EQ(half(1, 0x1p-25F), 0x0000);  // among subnormals too.
  EXPECT_EQ(half(3, 0x1p-25F), 0x0002);
  EXPECT_EQ(half((2049 << 14) + 1, 0x1p-14F), 0x6800);  // One rounding would give 0x6801.
  EXPECT_EQ(half(65520, 1), 0x7BFF);
  EXPECT_EQ(half(65520, 1, {Model::ieee}), 0x7C00);
  EXPECT_EQ(half(0, std::numeric_limits<float>::infinity(), {Model::ieee}), 0x7E00);
  EXPECT_EQ(half(-3, 1, {}, 1), 0xC000);
  EXPECT_EQ(half(1 << 20, 1, {}, 1), 0x7800);
  EXPECT_EQ(half(1, 0x1.007FFEp0F, {Model::documented, 19}), 0x3C01);
  EXPECT_EQ(half((2049 << 6) + 3, 0x1p-6F, {Model::documented, 32, Accumulator::round16}), 0x6801);
  EXPECT_EQ(half((2049 << 6) + 3, 0x1p-6F, {Model::documented, 32, Accumulator::truncate16}),
            0x6800);
}

TEST(ReferenceRounding, HalfUpSendsTiesTowardPlusInfinity) {
  const auto half = [](std::int32_t dot) {
    return reference::dequantize(dot, 0, make_deq_scale(0x1p-5F),
                                 {Model::documented, 32, Accumulator::half_up16});
  };
  EXPECT_EQ(half((2049 << 5) + 1), 0x6801);
  EXPECT_EQ(half(-(2049 << 5) - 1), 0xE800);
  EXPECT_EQ(half((2051 << 5) - 1), 0x6802);
  EXPECT_EQ(half(-(2051 << 5) + 1), 0xE801);
}

TEST(ReferenceRounding, OverflowOverridesTheModel) {
  const auto half = [](std::int32_t dot, float scale, Model model, Overflow overflow) {
    return reference::dequantize(dot, 0, make_deq_scale(scale),
                                 {model, 32, Accumulator::float32, overflow});
  };
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(half(-65520, 1, Model::documented, Overflow::infinity), 0xFC00);
  EXPECT_EQ(half(-65520, 1, Model::ieee, Overflow::saturate), 0xFBFF);
  EXPECT_EQ(half(1, kInfinity, Model::ieee, Overflow::saturate), 0x7BFF);
  EXPECT_EQ(half(0, kInfinity, Model::ieee, Overflow::saturate), 0x7E00);
}

}  // namespace
}  // namespace linsparse::test
