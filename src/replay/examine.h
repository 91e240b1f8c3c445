// What checking cases and replaying dumps share.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/files/operands.h"
#include "linsparse/files/results.h"

namespace linsparse::files {

/// Throws unless `actual` has this type and shape.
void check_output(const Tensor& actual, const Shape& shape, Dtype dtype = Dtype::float16);

/// Compares two tensors of one type, float16, int8 or int32, and of one shape, of any rank.
Comparison compare_tensors(const Tensor& actual, const Tensor& expected,
                           const Tolerance& tolerance = {}, const Options& options = {});

/// Reruns a call, and fills in all of `result` but its name.
void judge(const Operands& call, const Tensor& actual, const Tolerance& tolerance,
           const Options& options, Result& result);

/// The same, many times sooner, if the fast kernels' sums give every bit of `actual`. Otherwise it
/// returns false and decides nothing. Only for outputs that those kernels cannot have made.
bool confirm(const Operands& call, const Tensor& actual, const Tolerance& tolerance,
             const Options& options, Result& result);

/// Sets the result's comparison and outcome.
void record(Comparison comparison, Result& result);

/// Calls `examine(i, options, result)` for each name, in parallel. What it throws becomes that
/// result's problem, and the others go on.
Results examine_all(std::string_view subject, const std::vector<std::string>& names,
                    const Tolerance& tolerance, const Options& options,
                    const std::function<void(Index, const Options&, Result&)>& examine);

}  // namespace linsparse::files
