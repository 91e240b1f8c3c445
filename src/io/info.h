// The tensor that records a compressed weight's shape: int64 [8, 8, k, n, 1], where k counts bytes.
#pragma once

#include "linsparse/files/tensor.h"

namespace linsparse::files {

inline constexpr Index kInfoSize = 5;

/// For a dense weight of this type and shape `[n, k]`.
Tensor make_info(Dtype dtype, const Shape& dense);

/// The dense weight's `[n, k]`, in values of `dtype`. Throws unless `info` is well formed.
Shape read_info(const Tensor& info, Dtype dtype);

}  // namespace linsparse::files
