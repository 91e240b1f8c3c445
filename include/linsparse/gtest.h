// GoogleTest matchers for float16 outputs, and a suite for a whole backend (docs/testing.md).
// Header-only, and no part of linsparse.h: whoever includes it links GoogleMock.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <utility>

#include "linsparse/cases.h"
#include "linsparse/compare.h"

namespace linsparse {

/// GoogleTest prints every element of an Eigen matrix ahead of the report, and only this of a view.
inline void PrintTo(const HalfView& matrix, std::ostream* out) {
  *out << "a float16 matrix " << to_string({matrix.rows(), matrix.cols()});
}

}  // namespace linsparse

namespace linsparse::gtest {

/// Matches whatever converts to a `HalfView`. It owns a copy of the expected values.
class OutputMatcher {
 public:
  using is_gtest_matcher = void;

  OutputMatcher(HalfView expected, Tolerance tolerance)
      : expected_(expected.rows(), expected.cols()), tolerance_(tolerance) {
    for (Index i = 0; i < expected.rows(); ++i) {
      for (Index j = 0; j < expected.cols(); ++j) expected_(i, j) = expected(i, j);
    }
  }

  bool MatchAndExplain(HalfView actual, std::ostream* out) const {
    if (actual.rows() != expected_.rows() || actual.cols() != expected_.cols()) {
      if (out != nullptr) *out << "whose shape is " << to_string({actual.rows(), actual.cols()});
      return false;
    }
    const Comparison comparison = compare(actual, expected_, tolerance_);
    if (out != nullptr) *out << "where " << report(comparison);
    return comparison.passed;
  }

  void DescribeTo(std::ostream* out) const { describe("matches", *out); }
  void DescribeNegationTo(std::ostream* out) const { describe("does not match", *out); }

 private:
  void describe(const char* verb, std::ostream& out) const {
    out << verb << " the expected " << to_string({expected_.rows(), expected_.cols()})
        << " output (" << to_string(tolerance_) << ")";
  }

  HalfMatrix expected_;
  Tolerance tolerance_;
};

/// `EXPECT_THAT(HalfView(actual), BitEqual(expected))`
inline OutputMatcher BitEqual(HalfView expected) { return {expected, {}}; }

/// `EXPECT_THAT(HalfView(actual), Within("ulp:1", expected))`, or "atb" or "atb-old".
inline OutputMatcher Within(std::string_view tolerance, HalfView expected) {
  return {expected, parse_tolerance(tolerance)};
}

/// What a backend promises.
struct SuiteOptions {
  Numerics numerics;
  Tolerance tolerance;
  bool strict = false;  ///< Run only the cases within the limits of the vendor's manual.
  std::uint64_t seed = kDefaultSeed;
};

/// A function under test, which fills a row-major, contiguous `[m, n]` output for a case.
class Backend {
 public:
  using Function = std::function<void(const Case&, MatrixView<Half>)>;

  explicit Backend(Function function, const SuiteOptions& options = {})
      : function_(std::move(function)), options_(options) {}

  std::vector<std::string> case_names() const { return linsparse::case_names(options_.strict); }

  ::testing::AssertionResult passes(const std::string& case_name) const {
    const Case inputs = make_case(case_name, options_.seed);
    // No model gives this NaN, so an element that the backend skips fails, and can be recognised.
    HalfMatrix actual = HalfMatrix::Constant(inputs.m, inputs.n, from_bits(0xFFFF));
    // A kernel that takes pointers can write through them, const or not.
    Case used = inputs;  // NOLINT(performance-unnecessary-copy-initialization)
    function_(used, actual);
    Options options;
    options.numerics = options_.numerics;
    const Finding finding = check(inputs, used, actual, options_.tolerance, options);
    if (finding.passed()) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << inputs.name << " (" << inputs.covers << ")\n"
                                         << report(finding);
  }

 private:
  Function function_;
  SuiteOptions options_;
};

}  // namespace linsparse::gtest

/// Defines a test for each case of the suite, named `LinearSparse/Name.Case/<the case's name>`.
/// After the name come a `Backend::Function` and, optionally, `SuiteOptions`.
#define LINSPARSE_TEST_BACKEND(Name, ...)                                                \
  static ::linsparse::gtest::Backend linsparse_backend_##Name() {                        \
    return ::linsparse::gtest::Backend(__VA_ARGS__);                                     \
  }                                                                                      \
  using Name = ::testing::TestWithParam<std::string>;                                    \
  TEST_P(Name, Case) { EXPECT_TRUE(linsparse_backend_##Name().passes(GetParam())); }     \
  INSTANTIATE_TEST_SUITE_P(LinearSparse, Name,                                           \
                           ::testing::ValuesIn(linsparse_backend_##Name().case_names()), \
                           [](const auto& test) { return test.param; })
