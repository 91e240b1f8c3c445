// The tensors of files, to and from arrays.
#pragma once

#include "linsparse/files/tensor.h"
#include "python/arrays.h"

namespace linsparse::python {

/// A new, writable NumPy array; a mapped file's pages are dropped once they are copied. NumPy lacks
/// bfloat16, which becomes float32 with the same values. Throws for other types that it lacks.
nb::object to_array(const files::Tensor& tensor);

/// A view that lasts as long as `array`.
files::Tensor to_tensor(Array& array);

}  // namespace linsparse::python
