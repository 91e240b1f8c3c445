// Bringing a file's values into the order that `Tensor` holds.
#pragma once

#include "linsparse/files/tensor.h"

namespace linsparse::files {

/// `stored` has the right type and shape, but its values are in column-major order.
Tensor from_column_major(const Tensor& stored);

/// `stored` has the right type and shape, but its values are big-endian.
Tensor from_big_endian(const Tensor& stored);

}  // namespace linsparse::files
