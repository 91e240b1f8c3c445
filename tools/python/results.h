// Results that the library computes while other Python threads run.
#pragma once

#include "python/arguments.h"
#include "python/arrays.h"

namespace linsparse::python {

/// A new array of T that `fill(MatrixView<T>)` has written without the GIL.
template <class T, class Fill>
nb::object filled(const Shape& shape, Framework framework, const Fill& fill) {
  Array result = Array::empty(kDType<T>, shape, framework);
  const MatrixView<T> values = result.writable_rows<T>();
  without_gil([&] { fill(values); });
  return result.object();
}

/// The same in x's kind and shape, with n for k, written by `multiply(Int8View x, MatrixView<T>)`.
template <class T, class Multiply>
nb::object product(Array& x, Index n, bool strict, const Multiply& multiply) {
  const Int8View rows = x.rows<std::int8_t>();
  return filled<T>(output_shape(x.shape(), n, strict), x.framework(),
                   [&](MatrixView<T> output) { multiply(rows, output); });
}

}  // namespace linsparse::python
