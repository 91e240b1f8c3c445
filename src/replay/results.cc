#include "linsparse/files/results.h"

#include <algorithm>
#include <new>
#include <utility>

#include "io/judging.h"
#include "replay/examine.h"
#include "support/names.h"
#include "support/parallel.h"
#include "support/printable.h"

namespace linsparse::files {

std::string_view name(Outcome outcome) {
  return Names<Outcome, 3>{"outcome", {"passed", "failed", "error"}}.of(outcome);
}

Index Results::count(Outcome outcome) const {
  return std::count_if(calls.begin(), calls.end(),
                       [&](const Result& call) { return call.outcome == outcome; });
}

void record(Comparison comparison, Result& result) {
  result.outcome = comparison.passed ? Outcome::passed : Outcome::failed;
  result.comparison = std::move(comparison);
}

void judge(const Operands& call, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result) {
  const Outcome if_unusable = std::exchange(result.outcome, Outcome::error);
  with_judge(call, options, [&](const testing::Judge& product) {
    result.outcome = if_unusable;
    const HalfView output = output_matrix(actual, call.output_shape(), product);
    result.outcome = Outcome::error;
    // First, since the chosen numerics may refuse scales that others explain.
    result.verdict = product.identify(output);
    Comparison comparison = product.compare(output, tolerance, options.numerics);
    comparison.shape = actual.shape();
    record(std::move(comparison), result);
  });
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
