#include "replay/results.h"

#include <algorithm>
#include <new>

#include "linsparse/blocks.h"
#include "linsparse/printable.h"
#include "linsparse/stages.h"
#include "support/names.h"
#include "support/parallel.h"

namespace linsparse::files {

std::string_view name(Outcome outcome) {
  return Names<Outcome, 3>{"outcome", {"passed", "failed", "error"}}.of(outcome);
}

Index Results::count(Outcome outcome) const {
  return std::count_if(calls.begin(), calls.end(),
                       [&](const Result& call) { return call.outcome == outcome; });
}

Index Results::without_evidence() const {
  return std::count_if(calls.begin(), calls.end(),
                       [](const Result& call) { return call.verdict.outputs == 0; });
}

void check_output(const Tensor& actual, const Shape& shape) {
  actual.expect("actual", {Dtype::float16});
  if (actual.shape() != shape) {
    fail(Status::invalid_tensor_dim, "{}{}actual: expected shape {}, found {}", actual.source(),
         actual.source().empty() ? "" : ": ", to_string(shape), to_string(actual.shape()));
  }
}

Comparison compare_tensors(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance,
                           const Options& options) {
  const HalfView expected_values = expected.matrix<Half>("expected");
  check_output(actual, expected.shape());
  Comparison comparison =
      compare(actual.matrix<Half>("actual"), expected_values, tolerance, options);
  comparison.shape = expected.shape();
  return comparison;
}

void judge(const Operands& operands, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result) {
  check_output(actual, operands.output_shape());
  const CompressedView weight = operands.compressed();
  check_index(weight);  // Before allocating for an n that may be wrong.
  const Int8View x = operands.x.matrix<std::int8_t>("x");
  const Bias bias = operands.bias.values<std::int32_t>("bias");
  const std::vector<std::uint64_t> deq_scale = deq_scale_words(operands.deq_scale);
  const HalfView output = actual.matrix<Half>("actual");

  // One product serves the comparison and all the numerics that might explain a difference.
  std::vector<std::int32_t> sums(x.rows() * weight.n);
  const MatrixView<std::int32_t> dots(sums.data(), x.rows(), weight.n);
  accumulate(x, weight, {}, dots, options);
  result.verdict = identify(dots, bias, deq_scale, output, options);

  std::vector<Half> expected(sums.size());
  dequantize(dots, bias, deq_scale, {expected.data(), x.rows(), weight.n}, options);
  result.comparison =
      compare_tensors(actual, Tensor::borrow(expected.data(), actual.shape()), tolerance, options);
  result.outcome = result.comparison->passed ? Outcome::passed : Outcome::failed;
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
  inner.threads =
      std::max((options.threads == 0 ? default_threads() : options.threads) / at_once, 1);

  Results results{subject, options.numerics, tolerance, std::vector<Result>(count), {}};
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
