#include "linsparse/identify.h"

#include <gmock/gmock.h>

#include "linsparse/cases.h"
#include "linsparse/stages.h"
#include "testing/faulty_backend.h"

namespace linsparse {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Verdict judge(const Case& inputs, HalfView actual) {
  return identify(inputs.x_view(), inputs.compressed(), inputs.bias, inputs.deq_scale, actual);
}

Verdict judge(const Case& inputs, const Numerics& device) {
  return judge(inputs, inputs.expected(device));
}

TEST(Identify, TheProbeSinglesOutEveryCombination) {
  ASSERT_EQ(all_numerics().size(), 32U);
  std::vector<Case> probe;
  for (const std::string& name : probe_names()) probe.push_back(make_case(name));
  for (const Numerics& device : all_numerics()) {
    Verdict verdict;
    for (const Case& inputs : probe) verdict += check(inputs, inputs.expected(device)).verdict;
    EXPECT_TRUE(verdict.decided()) << to_string(device);
    EXPECT_THAT(verdict.exact(), ElementsAre(device));
    EXPECT_THAT(report(verdict), AllOf(HasSubstr("use the numerics " + to_string(device)),
                                       Not(HasSubstr("cannot"))));
  }
}

TEST(Identify, EachProbeAnswersOnlyItsOwnQuestion) {
  const Numerics device{Model::ieee, 19, Accumulator::round16};
  EXPECT_EQ(summary(judge(make_case("exact_sums"), device)), "all numerics alike");
  EXPECT_EQ(summary(judge(make_case("scale_bits"), device)), "scale bits 19");
  EXPECT_EQ(summary(judge(make_case("accumulator_bits"), device)), "accumulator round16");
  EXPECT_THAT(summary(judge(make_case("float16_overflow"), device)),
              HasSubstr("overflow infinity"));
  for (const char* name : {"int32_overflow", "shifted_scales"}) {
    EXPECT_THAT(summary(judge(make_case(name), device)), HasSubstr("model ieee")) << name;
  }
}

TEST(Identify, SaysSoWhenItCannotEmulateTheDevice) {
  // The last is half `documented` and half `ieee`: every case fits something, but not the
  // same.
  for (const Fault fault : {Fault::accumulator_of_18_bits, Fault::single_rounding,
                            Fault::truncation, Fault::shift_toward_zero, Fault::int32_wraps}) {
    Verdict verdict;
    for (const std::string& name : probe_names()) {
      const Case inputs = make_case(name);
      HalfMatrix actual(inputs.m, inputs.n);
      run_faulty_backend(fault, inputs, actual);
      verdict += judge(inputs, actual);
    }
    EXPECT_THAT(verdict.exact(), IsEmpty()) << static_cast<int>(fault);
    EXPECT_THAT(report(verdict), AllOf(HasSubstr("No numerics"), Not(HasSubstr("use "))));
  }
}

TEST(Identify, OneWrongBitIsNotExplained) {
  const Case inputs = make_case("narrow_block");
  HalfMatrix actual = inputs.expected();
  actual(15, 127).x ^= 0x10;
  EXPECT_THAT(report(judge(inputs, actual)), HasSubstr("leaves 1 of 2048 unexplained"));
}

TEST(Identify, NamesWhatTheDataLeavesOpen) {
  const Verdict verdict =
      judge(make_case("scale_bits"), Numerics{Model::ieee, 19, Accumulator::truncate16});
  EXPECT_EQ(verdict.exact().size(), 16U);
  EXPECT_FALSE(verdict.decided());
  EXPECT_THAT(
      report(verdict),
      AllOf(
          HasSubstr("model: documented or ieee (this data cannot tell them apart)\n"),
          HasSubstr("scale bits: 19\n"),
          HasSubstr("accumulator: float32 or round16 or truncate16 or half_up16 (this data cannot"),
          HasSubstr("use the numerics documented,scale_bits=19\n")));
}

TEST(Identify, ARefusedScaleIsNoEvidenceAgainstAModel) {
  Case inputs = make_case("scale_bits");
  inputs.deq_scale[0] |= std::uint64_t{1} << 63;
  Verdict verdict = judge(inputs, Numerics{Model::ieee});
  verdict += judge(make_case("accumulator_bits"), Numerics{Model::ieee});
  verdict += judge(make_case("float16_overflow"), Numerics{Model::ieee});
  EXPECT_THAT(verdict.exact(), ElementsAre(Numerics{Model::ieee}));
  EXPECT_FALSE(verdict.decided());
  EXPECT_THAT(report(verdict),
              AllOf(HasSubstr("documented model refuses the scales of 768 outputs"),
                    HasSubstr("model: documented or ieee")));
}

TEST(Identify, CountsWhatEachCombinationWouldGiveFromAnyFormOfTheCall) {
  for (const char* name : {"accumulator_bits", "float16_overflow", "int32_overflow",
                           "shifted_scales", "signed_zeros", "wide_accumulators", "narrow_block"}) {
    const Case c = make_case(name);
    const HalfMatrix actual = c.expected({Model::ieee, 19, Accumulator::half_up16});
    const Int32Matrix sums = reference::accumulate(c.x_view(), c.dense_view(), {});
    const Verdict verdicts[] = {judge(c, actual),
                                identify(c.x_view(), c.dense_view(), c.bias, c.deq_scale, actual),
                                identify(sums, c.bias, c.deq_scale, actual)};
    for (std::size_t i = 0; i < all_numerics().size(); ++i) {
      HalfMatrix expected(c.m, c.n);
      dequantize(sums, c.bias, c.deq_scale, expected, {all_numerics()[i], false, 1, {}});
      for (const Verdict& verdict : verdicts) {
        EXPECT_EQ(verdict.candidates[i].mismatches, compare(actual, expected).differing) << name;
      }
    }
  }
}

TEST(Identify, NamesTheLayoutOfAKernelThatIsOtherwiseRight) {
  const Case c = random_case({5, 64}, 48);
  const Int8View misread(c.dense.data(), c.n, c.k, 1, c.n);
  const HalfMatrix actual = reference::linear(c.x_view(), misread, c.bias, c.deq_scale);
  const Finding finding = check(c, actual);
  EXPECT_FALSE(finding.passed());
  EXPECT_EQ(finding.verdict.other_layout, "the weight is transposed");
  EXPECT_THAT(report(finding),
              AllOf(HasSubstr("if the weight is transposed"), Not(HasSubstr("numerics"))));

  HalfMatrix also_wrong = actual;
  also_wrong(0, 0).x ^= 0x100;
  EXPECT_EQ(judge(c, also_wrong).other_layout, "");
}

TEST(Identify, NoOutputsGiveNoVerdict) {
  const Verdict verdict;
  EXPECT_THAT(verdict.exact(), IsEmpty());
  EXPECT_FALSE(verdict.decided());
  EXPECT_THAT(report(verdict), HasSubstr("no outputs"));
}

TEST(Identify, RefusesAnOutputOfAnotherShape) {
  EXPECT_THROW(judge(make_case("scale_bits"), make_case("exact_sums").expected()), Error);
}

}  // namespace
}  // namespace linsparse
