#include "linsparse/files/results.h"

#include <algorithm>
#include <new>
#include <utility>

#include "io/blame.h"
#include "io/formats/dtypes.h"
#include "linsparse/printable.h"
#include "linsparse/stages.h"
#include "replay/examine.h"
#include "support/names.h"
#include "support/parallel.h"
#include "testing/judge.h"

namespace linsparse::files {
namespace {

/// The judge views `scales`.
testing::Judge judge_of(const Operands& call, DeqScales scales, const Options& options) {
  const Int8View x = call.x.matrix<std::int8_t>();
  const Bias bias = call.bias.values<std::int32_t>();
  if (call.is_dense) return {x, call.weight.matrix<std::int8_t>(), bias, scales, options};
  return {x, call.compressed(), bias, scales, options};
}

}  // namespace

std::string_view name(Outcome outcome) {
  return Names<Outcome, 3>{"outcome", {"passed", "failed", "error"}}.of(outcome);
}

Index Results::count(Outcome outcome) const {
  return std::count_if(calls.begin(), calls.end(),
                       [&](const Result& call) { return call.outcome == outcome; });
}

Index Results::without_evidence() const {
  return std::count_if(calls.begin(), calls.end(), [](const Result& call) {
    return !call.comparison && call.verdict.outputs == 0;
  });
}

void check_output(const Tensor& actual, const Shape& shape, Dtype dtype) {
  actual.expect("actual", {dtype});
  actual.expect_shape("actual", shape);
}

Comparison compare_tensors(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance,
                           const Options& options) {
  expected.expect("expected", {Dtype::float16, Dtype::int8, Dtype::int32});
  check_output(actual, expected.shape(), expected.dtype());
  const auto compare_as = [&](auto value) {
    using T = decltype(value);
    return compare(actual.matrix<T>("actual"), expected.matrix<T>("expected"), tolerance, options);
  };
  Comparison comparison = expected.dtype() == Dtype::int8    ? compare_as(std::int8_t{})
                          : expected.dtype() == Dtype::int32 ? compare_as(std::int32_t{})
                                                             : compare_as(Half{});
  comparison.shape = expected.shape();
  return comparison;
}

void record(Comparison comparison, Result& result) {
  result.outcome = comparison.passed ? Outcome::passed : Outcome::failed;
  result.comparison = std::move(comparison);
}

void judge(const Operands& call, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result) {
  check_output(actual, call.output_shape());
  const std::vector<std::uint64_t> scales = deq_scale_words(call.deq_scale);
  const HalfView output = actual.matrix<Half>();
  blaming({{"weight", call.weight}, {"index", call.index}, {"deq_scale", call.deq_scale}}, [&] {
    const testing::Judge product = judge_of(call, scales, options);
    // First, since the chosen numerics may refuse scales that others explain.
    result.verdict = product.identify(output);
    Comparison comparison = product.compare(output, tolerance, options.numerics);
    comparison.shape = actual.shape();
    record(std::move(comparison), result);
  });
}

bool confirm(const Operands& call, const Tensor& actual, const Tolerance& tolerance,
             const Options& options, Result& result) try {
  check_output(actual, call.output_shape());
  const HalfView output = actual.matrix<Half>();
  std::vector<std::int32_t> values(actual.size());
  const MatrixView<std::int32_t> sums(values.data(), output.rows(), output.cols());
  accumulate(call.x.matrix<std::int8_t>(), call.compressed(), {}, sums, options);
  const std::vector<std::uint64_t> scales = deq_scale_words(call.deq_scale);
  const testing::Judge product(sums, call.bias.values<std::int32_t>(), scales, options);
  Comparison comparison = product.compare(output, tolerance, options.numerics);
  if (comparison.differing > 0) return false;
  comparison.shape = actual.shape();
  result.verdict = product.identify(output);
  record(std::move(comparison), result);
  return true;
} catch (const Error&) {
  return false;
}

Results examine_all(std::string_view subject, const std::vector<std::string>& names,
                    const Tolerance& tolerance, const Options& options,
                    const std::function<void(Index, const Options&, Result&)>& examine) {
  // Opening a call's files alone takes about this long.
  constexpr double kNanosecondsPerCall = 100e3;
  // Each call in flight holds its whole output several times over, so threads past these go to
  // work inside the calls.
  constexpr int kMostCallsAtOnce = 8;
  const auto count = static_cast<Index>(names.size());
  const int at_once =
      std::min(thread_count(options.threads, count, kNanosecondsPerCall * count), kMostCallsAtOnce);
  Options inner = options;
  if (at_once > 1) {
    inner.threads =
        std::max((options.threads == 0 ? default_threads() : options.threads) / at_once, 1);
  }

  Results results{subject, options.numerics, tolerance, std::vector<Result>(count), {}, {}};
  parallel_for(count, at_once, [&](Index i, int /*worker*/) {
    Result& result = results.calls[i];
    result.name = printable(names[i]);
    try {
      examine(i, inner, result);
    } catch (const Error& error) {
      result.problem = printable(error.what());
    } catch (const std::bad_alloc&) {
      result.problem = "not enough memory";
    }
  });
  for (const Result& result : results.calls) results.verdict += result.verdict;
  return results;
}

}  // namespace linsparse::files
