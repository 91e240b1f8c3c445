// Arguments that name a file or a folder.
#pragma once

#include <nanobind/stl/filesystem.h>

#include "python/arguments.h"

namespace linsparse::python {

LINSPARSE_ANNOTATION(PyPath, "str | os.PathLike[str]");

inline std::filesystem::path to_path(std::string_view argument, nb::handle value) {
  std::filesystem::path path;
  if (!call_python([&] { return nb::try_cast(value, path); })) {
    refuse_type(argument, "a path", value);
  }
  return path;
}

}  // namespace linsparse::python
