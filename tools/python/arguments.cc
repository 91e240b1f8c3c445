#include "python/arguments.h"

#include <fmt/format.h>

namespace linsparse::python {
namespace {

[[noreturn]] void refuse(std::string_view argument, std::string_view expected,
                         std::string_view found) {
  throw Error(Status::invalid_param,
              fmt::format("{}: expected {}, found {}", argument, expected, found));
}

template <class Integer>
Integer to_integer(std::string_view argument, nb::handle value) {
  const auto integer = nb::steal(call_python(
      [&] { return PyBool_Check(value.ptr()) ? nullptr : PyNumber_Index(value.ptr()); }));
  if (!integer.is_valid()) {
    PyErr_Clear();
    refuse_type(argument, "an int", value);
  }
  Integer result = 0;
  if (!nb::try_cast(integer, result)) {
    refuse(argument, fmt::format("an int that fits {} bits", 8 * sizeof(Integer)), "a larger one");
  }
  return result;
}

}  // namespace

void refuse_type(std::string_view argument, std::string_view expected, nb::handle found) {
  refuse(argument, expected, nb::inst_name(found).c_str());
}

bool to_bool(std::string_view argument, nb::handle value) {
  if (!PyBool_Check(value.ptr())) refuse_type(argument, "a bool", value);
  return value.is(Py_True);
}

Index to_index(std::string_view argument, nb::handle value) {
  return to_integer<Index>(argument, value);
}

int to_int(std::string_view argument, nb::handle value) { return to_integer<int>(argument, value); }

std::string_view to_text(std::string_view argument, nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) refuse_type(argument, "a str", value);
  Py_ssize_t size = 0;
  const char* utf8 = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (utf8 == nullptr) throw nb::python_error();
  return {utf8, static_cast<std::size_t>(size)};
}

std::uint64_t to_seed(nb::handle seed) {
  const Index value = to_index("seed", seed);
  if (value < 0) refuse("seed", "0 or more", std::to_string(value));
  return value;
}

Numerics to_numerics(nb::handle numerics) {
  if (PyUnicode_Check(numerics.ptr())) return parse_numerics(to_text("numerics", numerics));
  if (!nb::isinstance<Numerics>(numerics)) {
    refuse_type("numerics", "a Numerics or a model's name", numerics);
  }
  return nb::cast<Numerics>(numerics);
}

Tolerance to_tolerance(nb::handle tolerance) {
  return parse_tolerance(to_text("tolerance", tolerance));
}

int to_threads(nb::handle threads) { return threads.is_none() ? 0 : to_int("threads", threads); }

Options to_options(nb::handle threads, nb::handle kernels, const Numerics& numerics) {
  Options options;
  options.numerics = numerics;
  options.threads = to_threads(threads);
  if (!kernels.is_none()) options.kernels = to_text("kernels", kernels);
  return options;
}

Options to_options(nb::handle threads, nb::handle kernels, nb::handle numerics, nb::handle strict) {
  Options options = to_options(threads, kernels, to_numerics(numerics));
  options.strict = to_bool("strict", strict);
  return options;
}

}  // namespace linsparse::python
