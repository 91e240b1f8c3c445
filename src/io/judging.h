// Judging outputs that come from files, whose type and shape may be wrong too.
#pragma once

#include <functional>

#include "linsparse/files/operands.h"
#include "testing/judge.h"

namespace linsparse::files {

/// Compares two tensors of one type, float16, int8 or int32, and of one shape, of any rank.
Comparison compare_tensors(const Tensor& actual, const Tensor& expected,
                           const Tolerance& tolerance = {});

/// Multiplies the operands by the reference, and passes the judge of their output to `use`.
void with_judge(const Operands& call, const Options& options,
                const std::function<void(const testing::Judge&)>& use);

/// Throws unless `actual` is float16 and has this shape. If its values are right in another layout,
/// the error says so.
HalfView output_matrix(const Tensor& actual, const Shape& shape, const testing::Judge& judge);

}  // namespace linsparse::files
