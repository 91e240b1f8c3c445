// Python's reports are made from the library's JSON (linsparse/_report.py).
#pragma once

#include <nanobind/stl/string.h>

#include "python/annotations.h"
#include "python/gil.h"

namespace linsparse::python {

/// An instance of `module.type`, which is a subclass of `linsparse._report.Report`.
inline nb::object make_report(const char* module, const char* type, const std::string& json,
                              const std::string& text) {
  return call_python([&] { return nb::module_::import_(module).attr(type)(json, text); });
}

}  // namespace linsparse::python
