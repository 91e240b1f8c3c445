// Arguments other than arrays. Each function throws an `Error` that names the argument.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "linsparse/compare.h"
#include "linsparse/options.h"
#include "python/annotations.h"
#include "python/gil.h"

namespace linsparse::python {

/// Throws "argument: expected `expected`, found" the object's type.
[[noreturn]] void refuse_type(std::string_view argument, std::string_view expected,
                              nb::handle found);

bool to_bool(std::string_view argument, nb::handle value);

/// An int or a NumPy integer; not a bool or a float.
Index to_index(std::string_view argument, nb::handle value);
int to_int(std::string_view argument, nb::handle value);

/// Valid while `value` lives.
std::string_view to_text(std::string_view argument, nb::handle value);

/// 0 or more.
std::uint64_t to_seed(nb::handle seed);

/// A `Numerics` or a model's name.
Numerics to_numerics(nb::handle numerics);

Tolerance to_tolerance(nb::handle tolerance);

/// 0 for None.
int to_threads(nb::handle threads);

/// `threads` and `kernels` may be None.
Options to_options(nb::handle threads, nb::handle kernels, const Numerics& numerics = {});
Options to_options(nb::handle threads, nb::handle kernels, nb::handle numerics, nb::handle strict);

}  // namespace linsparse::python
