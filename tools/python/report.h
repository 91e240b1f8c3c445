// Python's reports are made from the library's JSON (linsparse/_report.py).
#pragma once

#include <nanobind/stl/string.h>

#include <new>
#include <string>

#include "python/annotations.h"
#include "python/gil.h"

namespace linsparse::python {

/// An instance of the class `type` of linsparse/_report.py.
inline nb::object make_report(const char* type, const std::string& json, const std::string& text) {
  return nb::module_::import_("linsparse._report").attr(type)(json, text);
}

/// Gives a part of a report the text that `str()` returns for it.
inline void set_text(nb::handle part, const std::string& text) { part.attr("_text") = text; }

/// Returns `make()` as nanobind wants it from a type caster: null, with Python's error set, on
/// failure.
template <class Make>
nb::handle cast_report(const Make& make) noexcept {
  try {
    return call_python(make).release();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception&) {
    PyErr_NoMemory();
  }
  return {};
}

}  // namespace linsparse::python

/// Lets bound functions return a `Type`. It declares the `to_python` that makes the object.
#define LINSPARSE_REPORT(Type, annotation)                                                         \
  namespace linsparse::python {                                                                    \
  nb::object to_python(const Type& value);                                                         \
  }                                                                                                \
  template <>                                                                                      \
  struct nanobind::detail::type_caster<Type> {                                                     \
    NB_TYPE_CASTER(Type, const_name(annotation))                                                   \
    static handle from_cpp(const Value& report, rv_policy, cleanup_list*) noexcept {               \
      return linsparse::python::cast_report([&] { return linsparse::python::to_python(report); }); \
    }                                                                                              \
  }
