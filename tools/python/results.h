// Results that the library computes while other Python threads run.
#pragma once

#include "python/arguments.h"
#include "python/arrays.h"
#include "python/openmp.h"

namespace linsparse::python {

/// A new array of T that `fill(MatrixView<T>)` has written without the GIL.
template <class T, class Fill>
nb::object filled(const Shape& shape, Framework framework, const Fill& fill) {
  Array result = Array::empty(kDType<T>, shape, framework);
  const MatrixView<T> values = result.writable_rows<T>();
  without_gil([&] {
    const auto team = framework == Framework::torch ? borrow_torch_team() : std::nullopt;
    fill(values);
  });
  return result.object();
}

/// The same in x's kind and shape, written by `convert(MatrixView<const X>, MatrixView<T>)`.
template <class T, class X, class Convert>
nb::object elementwise(Array x, const Convert& convert) {
  const MatrixView<const X> rows = x.rows<X>();
  return filled<T>(x.shape(), x.framework(), [&](MatrixView<T> output) { convert(rows, output); });
}

/// The same with n for k.
template <class T, class X = std::int8_t, class Multiply>
nb::object product(Array& x, Index n, bool strict, const Multiply& multiply) {
  const MatrixView<const X> rows = x.rows<X>();
  return filled<T>(output_shape(x.shape(), n, strict), x.framework(),
                   [&](MatrixView<T> output) { multiply(rows, output); });
}

}  // namespace linsparse::python
