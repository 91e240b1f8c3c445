// What checking cases and replaying dumps share.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/files/operands.h"
#include "linsparse/files/results.h"

namespace linsparse::files {

/// Reruns a call, and fills in the result's outcome, comparison and verdict. An `actual` of the
/// wrong type or shape gets the outcome that `result` had; other errors get `error`.
void judge(const Operands& call, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result);

/// Sets the result's comparison and outcome.
void record(Comparison comparison, Result& result);

/// Calls `examine(i, options, result)` for each name, in parallel. What it throws becomes that
/// result's problem, and the others go on.
Results examine_all(std::string_view subject, const std::vector<std::string>& names,
                    const Tolerance& tolerance, const Options& options,
                    const std::function<void(Index, const Options&, Result&)>& examine);

}  // namespace linsparse::files
