// Judging many recorded calls: the cases in a folder, or the operations in a dump.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/operands.h"
#include "linsparse/compare.h"
#include "linsparse/identify.h"

namespace linsparse::files {

enum class Outcome {
  passed,
  failed,  ///< Outside the tolerance, or a backend left no usable output.
  error,   ///< The call could not be read or rerun.
};

std::string_view name(Outcome outcome);

/// One call. Its strings are safe to print.
struct Result {
  std::string name;
  Outcome outcome = Outcome::error;
  std::string problem;  ///< Why there is no comparison.
  std::optional<Comparison> comparison;
  Verdict verdict;
};

struct Results {
  std::string_view subject;  ///< "case" or "operation".
  Numerics numerics;
  Tolerance tolerance;
  std::vector<Result> calls;
  Verdict verdict;  ///< Of all calls together.

  Index count(Outcome outcome) const;
  bool passed() const { return count(Outcome::passed) == static_cast<Index>(calls.size()); }
  /// The calls that add nothing to the verdict.
  Index without_evidence() const;
};

/// Compares two float16 tensors of one shape, of any rank.
Comparison compare_tensors(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance,
                           const Options& options);

/// Throws unless `actual` has the type and shape of the call's output.
void check_output(const Tensor& actual, const Shape& shape);

/// Reruns a call, and fills in all of `result` but its name.
void judge(const Operands& operands, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result);

/// Calls `examine(i, options, result)` for each name, in parallel. What it throws becomes that
/// result's problem, and the others go on.
Results examine_all(std::string_view subject, const std::vector<std::string>& names,
                    const Tolerance& tolerance, const Options& options,
                    const std::function<void(Index, const Options&, Result&)>& examine);

}  // namespace linsparse::files
