// Arguments other than arrays. Each function throws an `Error` that names the argument.
#pragma once

#include <string>
#include <string_view>

#include "linsparse/options.h"
#include "python/annotations.h"

namespace linsparse::python {

/// Throws "argument: expected `expected`, found" the object's type.
[[noreturn]] void refuse_type(Status status, std::string_view argument, std::string_view expected,
                              nb::handle found);

bool to_bool(std::string_view argument, nb::handle value);

/// An int or a NumPy integer; not a bool or a float.
Index to_index(std::string_view argument, nb::handle value);
int to_int(std::string_view argument, nb::handle value);

/// Valid while `value` lives.
std::string_view to_text(std::string_view argument, nb::handle value);

/// A `Numerics` or a model's name.
Numerics to_numerics(nb::handle numerics);

/// `threads` and `kernels` may be None.
Options to_options(nb::handle threads, nb::handle kernels, const Numerics& numerics = {});

/// Returns `work()`, during which other Python threads run. It must touch no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace linsparse::python
