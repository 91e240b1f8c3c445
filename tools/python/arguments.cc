#include "python/arguments.h"

#include <limits>

#include "support/text.h"

namespace linsparse::python {
namespace {

template <class Integer>
Integer to_integer(std::string_view argument, nb::handle value) {
  const auto integer = nb::steal(PyBool_Check(value.ptr()) ? nullptr : PyNumber_Index(value.ptr()));
  if (!integer.is_valid()) {
    PyErr_Clear();
    refuse_type(Status::invalid_param, argument, "an int", value);
  }
  Integer result = 0;
  if (!nb::try_cast(integer, result)) {
    fail(Status::invalid_param, "{}: expected an int that fits {} bits, found a larger one",
         argument, std::numeric_limits<Integer>::digits + 1);
  }
  return result;
}

}  // namespace

void refuse_type(Status status, std::string_view argument, std::string_view expected,
                 nb::handle found) {
  fail(status, "{}: expected {}, found {}", argument, expected, nb::inst_name(found).c_str());
}

bool to_bool(std::string_view argument, nb::handle value) {
  if (!PyBool_Check(value.ptr())) refuse_type(Status::invalid_param, argument, "a bool", value);
  return value.is(Py_True);
}

Index to_index(std::string_view argument, nb::handle value) {
  return to_integer<Index>(argument, value);
}

int to_int(std::string_view argument, nb::handle value) { return to_integer<int>(argument, value); }

std::string_view to_text(std::string_view argument, nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) refuse_type(Status::invalid_param, argument, "a str", value);
  Py_ssize_t size = 0;
  const char* utf8 = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (utf8 == nullptr) throw nb::python_error();
  return {utf8, static_cast<std::size_t>(size)};
}

Numerics to_numerics(nb::handle numerics) {
  if (PyUnicode_Check(numerics.ptr())) return {parse_model(to_text("numerics", numerics))};
  if (!nb::isinstance<Numerics>(numerics)) {
    refuse_type(Status::invalid_param, "numerics", "a Numerics or a model's name", numerics);
  }
  return nb::cast<Numerics>(numerics);
}

Options to_options(nb::handle threads, nb::handle kernels, const Numerics& numerics) {
  Options options;
  options.numerics = numerics;
  if (!threads.is_none()) options.threads = to_int("threads", threads);
  if (!kernels.is_none()) options.kernels = to_text("kernels", kernels);
  return options;
}

}  // namespace linsparse::python
