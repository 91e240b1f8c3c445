// The suite's worth: right backends pass all of it, and each wrong one is caught.
#include "linsparse/gtest.h"
#include "linsparse/linear_sparse.h"
#include "testing/faulty_backend.h"

namespace linsparse {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

void plain_backend(const Case& inputs, MatrixView<Half> output) {
  run_faulty_backend(Fault::none, inputs, output);
}

void ieee_backend(const Case& inputs, MatrixView<Half> output) {
  Options options;
  options.numerics.model = Model::ieee;
  options.strict = true;
  linear_sparse(inputs.x_view(), inputs.compressed(), inputs.bias, inputs.deq_scale, output,
                options);
}

LINSPARSE_TEST_BACKEND(PlainBackend, plain_backend);
LINSPARSE_TEST_BACKEND(StrictIeeeBackend, ieee_backend, {{Model::ieee}, {}, /*strict=*/true, 7});

gtest::Backend faulty(Fault fault, const gtest::SuiteOptions& options = {}) {
  return gtest::Backend(
      [fault](const Case& inputs, MatrixView<Half> output) {
        run_faulty_backend(fault, inputs, output);
      },
      options);
}

struct Catch {
  const char* name;
  Fault fault;
  const char* by;
  bool within_manual = true;
};

std::ostream& operator<<(std::ostream& out, const Catch& entry) { return out << entry.name; }

using WrongBackend = ::testing::TestWithParam<Catch>;

TEST_P(WrongBackend, IsCaughtByTheCaseMadeForItAtAnySeed) {
  const std::vector<std::string> suite = case_names(GetParam().within_manual);
  ASSERT_THAT(suite, ::testing::Contains(GetParam().by));
  gtest::SuiteOptions options;
  const int seeds = GetParam().fault == Fault::offsets_in_16_bits ? 1 : 5;  // Its case is large.
  for (options.seed = kDefaultSeed; options.seed < kDefaultSeed + seeds; ++options.seed) {
    EXPECT_FALSE(faulty(GetParam().fault, options).passes(GetParam().by))
        << "seed " << options.seed;
  }
}

#define CATCH(fault, ...) (Catch{#fault, Fault::fault, __VA_ARGS__})
INSTANTIATE_TEST_SUITE_P(Suite, WrongBackend,
                         ::testing::ValuesIn({
                             CATCH(offsets_ignored, "blocks_out_of_order"),
                             CATCH(offsets_in_16_bits, "far_blocks"),
                             CATCH(raw_blocks_in_order, "mixed_blocks"),
                             CATCH(repeated_rows_misplaced, "repeated_rows"),
                             CATCH(repeated_rows_from_later_copy, "repeated_rows_differ"),
                             CATCH(narrow_block_dropped, "narrow_block"),
                             CATCH(short_block_taken_for_128_rows, "short_block", false),
                             CATCH(k_tail_dropped, "ragged_edges", false),
                             CATCH(last_odd_row_skipped, "repeated_rows"),
                             CATCH(x_unsigned, "exact_sums"),
                             CATCH(minus_128_clamped, "extreme_products"),
                             CATCH(pairs_saturated_to_16_bits, "extreme_products"),
                             CATCH(sums_in_float32, "cancelling_bias"),
                             CATCH(bias_added_in_float32, "cancelling_bias"),
                             CATCH(int32_wraps, "int32_overflow"),
                             CATCH(bias_after_scaling, "whole_blocks"),
                             CATCH(single_rounding, "double_rounding"),
                             CATCH(accumulator_not_rounded, "wide_accumulators"),
                             CATCH(accumulator_of_18_bits, "accumulator_bits"),
                             CATCH(scale_of_19_bits, "scale_bits"),
                             CATCH(scale_sign_dropped, "negative_scales"),
                             CATCH(shift_ignored, "shifted_scales"),
                             CATCH(shift_toward_zero, "shifted_scales"),
                             CATCH(shift_not_saturated, "shifted_scales"),
                             CATCH(shift_without_bit_36, "scale_flags"),
                             CATCH(truncation, "rounding_ties"),
                             CATCH(ties_away_from_zero, "rounding_ties"),
                             CATCH(subnormals_flushed, "subnormals"),
                             CATCH(zero_unsigned, "signed_zeros"),
                             CATCH(overflow_to_infinity, "float16_overflow"),
                         }),
                         ::testing::PrintToStringParamName());

TEST(Suite, FailureNamesTheCaseThePlaceAndTheNumerics) {
  EXPECT_THAT(faulty(Fault::scale_of_19_bits).passes("scale_bits").message(),
              AllOf(HasSubstr("scale_bits (scales that need"), HasSubstr("first mismatches"),
                    HasSubstr("use the numerics documented,scale_bits=19")));
}

TEST(Suite, SkippedElementsFailEvenWhereZeroIsRight) {
  EXPECT_THAT(faulty(Fault::last_odd_row_skipped).passes("signed_zeros").message(),
              AllOf(HasSubstr("128 of 384 elements differ"), HasSubstr("0xFFFF")));
}

TEST(Suite, ABackendThatEditsItsInputsFails) {
  const auto message = [](bool before_computing) {
    const gtest::Backend backend([=](const Case& inputs, MatrixView<Half> output) {
      if (before_computing) const_cast<Case&>(inputs).x.assign(inputs.x.size(), 0);
      plain_backend(inputs, output);
      if (!before_computing) ++const_cast<Case&>(inputs).bias[5];
    });
    const ::testing::AssertionResult result = backend.passes("narrow_block");
    EXPECT_FALSE(result);
    return std::string(result.message());
  };
  EXPECT_THAT(message(true), AllOf(HasSubstr("changed its input x"), HasSubstr("elements differ")));
  EXPECT_THAT(message(false), AllOf(HasSubstr("changed its input bias"), HasSubstr("bit for bit")));
}

TEST(Suite, OptionsSetWhatIsExpected) {
  gtest::SuiteOptions options;
  options.tolerance = parse_tolerance("ulp:1");
  EXPECT_TRUE(faulty(Fault::single_rounding, options).passes("double_rounding"));
  options = {{Model::documented, 19}, {}};
  EXPECT_TRUE(faulty(Fault::scale_of_19_bits, options).passes("scale_bits"));
  EXPECT_FALSE(faulty(Fault::none, options).passes("scale_bits"));
}

TEST(Matchers, MatchAndPrintTheReport) {
  const HalfMatrix expected = make_case("narrow_block").expected();
  HalfMatrix actual = expected;
  EXPECT_THAT(actual, gtest::BitEqual(expected));
  actual(3, 5) = from_bits(to_bits(actual(3, 5)) + 1);
  EXPECT_THAT(actual, Not(gtest::BitEqual(expected)));
  EXPECT_THAT(HalfView(actual), gtest::Within("ulp:1", expected));

  ::testing::StringMatchResultListener explanation;
  ::testing::ExplainMatchResult(gtest::BitEqual(expected), actual, &explanation);
  EXPECT_EQ(explanation.str(), "where " + report(compare(actual, expected)));
  EXPECT_EQ(::testing::PrintToString(HalfView(actual)), "a float16 matrix [16, 128]");
}

TEST(Matchers, AnotherShapeDoesNotMatch) {
  const HalfMatrix wide = HalfMatrix::Zero(2, 3);
  const HalfMatrix tall = HalfMatrix::Zero(3, 2);
  ::testing::StringMatchResultListener explanation;
  EXPECT_FALSE(::testing::ExplainMatchResult(gtest::BitEqual(wide), tall, &explanation));
  EXPECT_EQ(explanation.str(), "whose shape is [3, 2]");
}

}  // namespace
}  // namespace linsparse
