// Bringing a file's values into the order that `Tensor` holds.
#pragma once

#include "linsparse/files/tensor.h"
#include "support/matrix_layout.h"

namespace linsparse::files {

/// `stored` has the right type and shape, but its values are in column-major order.
Tensor from_column_major(const Tensor& stored);

/// The tensor of this shape whose values `stored` holds in another layout. All its dimensions but
/// the last count as rows. Throws if the number of values does not suit that.
Tensor from_layout(const Tensor& stored, const Shape& shape, MatrixLayout layout);

/// `stored` has the right type and shape, but its values are big-endian.
Tensor from_big_endian(const Tensor& stored);

}  // namespace linsparse::files
