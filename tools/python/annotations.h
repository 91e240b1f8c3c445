// Parameter and result types that give the stub its annotations.
//
// nanobind lets any object through as one of these, and arrays.h and arguments.h then check it:
// nanobind's own refusal would not say which argument is at fault.
#pragma once

#include <nanobind/nanobind.h>

namespace linsparse::python {

namespace nb = nanobind;

inline bool is_anything(PyObject* /*object*/) { return true; }

#define LINSPARSE_ANNOTATION(Type, annotation)               \
  struct Type : nb::object {                                 \
    NB_OBJECT(Type, object, annotation, is_anything)         \
    Type(nb::object value) : nb::object(std::move(value)) {} \
  }

/// A NumPy array or a torch tensor. The stub's aliases are in stub_prefix.txt.
LINSPARSE_ANNOTATION(PyArray, "Array");
/// The same, for the argument that decides the result's kind, and for that result.
LINSPARSE_ANNOTATION(PyArrayT, "ArrayT");
/// An array, or a bytes-like object.
LINSPARSE_ANNOTATION(PyBytes, "Array | BytesLike");
LINSPARSE_ANNOTATION(PyBytesT, "ArrayT | BytesLike");
/// A result that is always a NumPy array.
LINSPARSE_ANNOTATION(PyNumpyArray, "NumpyArray");
LINSPARSE_ANNOTATION(PyBool, "bool");
LINSPARSE_ANNOTATION(PyInt, "int");
LINSPARSE_ANNOTATION(PyStr, "str");
LINSPARSE_ANNOTATION(PyNumerics, "Numerics | str");

}  // namespace linsparse::python
