// linsparse._core, which linsparse/__init__.py exports from.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "linsparse/options.h"
#include "python/bindings.h"
#include "python/frameworks.h"
#include "python/gil.h"

namespace linsparse::python {
namespace {

/// A name from a file need not be UTF-8.
nb::object decoded(std::string_view bytes, const char* errors = "replace") {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), bytes.size(), errors));
}

/// Python code runs only inside the inner `call_python`s, which own no reference: if Python ends
/// this thread there, releasing one would need the GIL.
void set_error(const Error& error) {
  const nb::object module =
      nb::steal(call_python([] { return PyImport_ImportModule("linsparse._error"); }));
  if (!module.is_valid()) return;
  const nb::object type = module.attr("Error");
  const nb::tuple arguments = nb::make_tuple(decoded(error.what()), error.status());
  nb::dict keywords;
  keywords["cause"] = decoded(error.cause());
  keywords["file"] = error.file().empty() ? nb::none() : decoded(error.file(), "surrogateescape");
  keywords["tensor"] = error.tensor().empty() ? nb::none() : decoded(error.tensor());
  keywords["block"] = error.block();
  const nb::object raised = nb::steal(
      call_python([&] { return PyObject_Call(type.ptr(), arguments.ptr(), keywords.ptr()); }));
  if (raised.is_valid()) PyErr_SetObject(type.ptr(), raised.ptr());
}

void raise_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    call_python([&] { set_error(error); });
  }
}

void bind_errors(nb::module_& module) {
  nb::enum_<Status>(module, "Status", nb::is_arithmetic(),
                    "Why a call failed. Values below 1000 are ATB's own statuses.")
      .value("OK", Status::ok)
      .value("INVALID_PARAM", Status::invalid_param)
      .value("INVALID_IN_TENSOR_NUM", Status::invalid_in_tensor_num)
      .value("INVALID_TENSOR_DIM", Status::invalid_tensor_dim)
      .value("INVALID_TENSOR_SIZE", Status::invalid_tensor_size)
      .value("INVALID_TENSOR_INI_MATCH", Status::invalid_tensor_ini_match)
      .value("CORRUPT_INDEX", Status::corrupt_index)
      .value("CORRUPT_WEIGHT", Status::corrupt_weight)
      .value("INVALID_SCALE", Status::invalid_scale)
      .value("UNAVAILABLE_KERNELS", Status::unavailable_kernels)
      .value("OUT_OF_RESOURCES", Status::out_of_resources)
      .value("INVALID_FILE", Status::invalid_file);
  nb::register_exception_translator(raise_error);
}

void bind_machine(nb::module_& module) {
  module.def("version", &version, "The library's version.");
  module.def("available_kernels", &available_kernels,
             "The kernel sets that this CPU can run, best first.");
  module.def("default_threads", &default_threads,
             "The cores that this process may use, within its cgroup's CPU quota.");
}

}  // namespace
}  // namespace linsparse::python

NB_MODULE(_core, module) {
  using namespace linsparse::python;
  // Daemon threads and test runners keep objects alive at exit, through no fault of the user.
  nb::set_leak_warnings(false);
  import_numpy();
  bind_errors(module);
  bind_machine(module);
  bind_numerics(module);
  bind_operator(module);
  bind_layer(module);
  bind_half_layer(module);
  bind_codec(module);
  bind_checkpoint(module);
  bind_reference(module);
  bind_reports(module);
  bind_compare(module);
  bind_cases(module);
  bind_folders(module);
  bind_files(module);
  bind_transformer(module);
}
