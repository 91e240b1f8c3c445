// The operator's limits and shape rules, for callers that hold tensors of any rank.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/view.h"

namespace linsparse {

/// The operator's largest k, under which a dot product always fits int32.
inline constexpr Index kMaxK = 131071;
/// The most elements in x, in the output, or in a dense weight.
inline constexpr Index kMaxElements = Index{1} << 38;

using Shape = std::vector<std::int64_t>;

/// Such as "[16, 4096]".
std::string to_string(const Shape& shape);

/// The n of a bias or deqScale of shape `[n]` or `[1, n]`. Throws for others, naming `argument`.
Index column_count(std::string_view argument, const Shape& shape);

/// x's shape, `[m, k]` or `[b, m, k]`, with n for k. Throws for other ranks, for sizes past the
/// limits, and under `strict` for shapes that the vendor's manual does not promise.
Shape output_shape(const Shape& x, Index n, bool strict = false);

/// The operator's n: the bias's length or, without a bias, the number of scales. Throws if there
/// is no bias and one scale, which fit any n.
Index column_count(Bias bias, DeqScales deq_scale);

namespace detail {
/// Returns `cols`, or throws unless a matrix of this shape has elements and is within the limit.
Index checked_cols(std::string_view argument, Index rows, Index cols);
/// Throws unless a matrix has the expected shape.
void check_shape(std::string_view argument, Index rows, Index cols, Index expected_rows,
                 Index expected_cols);
}  // namespace detail

}  // namespace linsparse
