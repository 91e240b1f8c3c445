// linsparse.files: loading and saving tensors.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "linsparse/files/safetensors.h"
#include "linsparse/files/tensor_files.h"
#include "python/bindings.h"
#include "python/paths.h"
#include "python/tensors.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

LINSPARSE_ANNOTATION(PyTensors, "collections.abc.Mapping[str, Array]");
LINSPARSE_ANNOTATION(PyMetadata, "collections.abc.Mapping[str, str]");

nb::dict to_dict(std::string_view argument, nb::handle mapping) {
  if (!nb::hasattr(mapping, "keys")) refuse_type(argument, "a dict", mapping);
  nb::dict copy;
  call_python([&] { copy.update(mapping); });
  return copy;
}

PyNumpyArray load_tensor(const PyPath& path) {
  const std::string argument = to_path("path", path);
  return to_array(without_gil([&] { return files::load_tensor(argument); }));
}

template <void (*Save)(const files::Path&, const files::Tensor&)>
void save_tensor(const PyPath& path, const PyArray& tensor) {
  const files::Path file = to_path("path", path);
  Array array("tensor", tensor);
  const files::Tensor view = to_tensor(array);
  without_gil([&] { Save(file, view); });
}

files::Safetensors open_safetensors(nb::handle path) {
  const files::Path file = to_path("path", path);
  return without_gil([&] { return files::Safetensors(file); });
}

nb::typed<nb::dict, nb::str, PyNumpyArray> load_safetensors(const PyPath& path) {
  const files::Safetensors file = open_safetensors(path);
  nb::dict arrays;
  for (const auto& entry : file.entries()) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    arrays[nb::cast(entry.first)] = to_array(file.tensor(entry.first));
  }
  return arrays;
}

files::Metadata load_metadata(const PyPath& path) {
  const files::Safetensors file = open_safetensors(path);
  return file.metadata();
}

void save_safetensors(const PyPath& path, const PyTensors& tensors, const PyMetadata& metadata) {
  const files::Path file = to_path("path", path);
  const nb::dict named = to_dict("tensors", tensors);
  std::vector<Array> arrays;
  std::map<std::string, files::Tensor> views;
  for (const auto [key, value] : named) {
    const std::string_view name = to_text("a tensor's name", key);
    views.emplace(name, to_tensor(arrays.emplace_back(name, value)));
  }
  files::Metadata texts;
  for (const auto [key, value] : metadata.is_none() ? nb::dict() : to_dict("metadata", metadata)) {
    texts.emplace(to_text("metadata", key), to_text("metadata", value));
  }
  without_gil([&] { files::save_safetensors(file, views, texts); });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load_tensor", &load_tensor, "path"_a, R"(
One tensor as a new NumPy array. bfloat16, which NumPy lacks, becomes float32.

`path` is as on the command line: FILE.npy, FILE.safetensors:NAME, a dump's FILE.bin, or a raw
FILE.bin or FILE.dat with an optional :TYPE and :SHAPE, such as 'x.bin:float16:16x320'.)");
  module.def("save_npy", &save_tensor<files::save_npy>, "path"_a, "tensor"_a,
             "Writes a .npy file, whole or not at all.");
  module.def("save_raw", &save_tensor<files::save_raw>, "path"_a, "tensor"_a,
             "Writes the bare values, row-major and little-endian, whole or not at all.");
  module.def("save_dump", &save_tensor<files::save_dump>, "path"_a, "tensor"_a,
             "Writes one tensor of an ATB dump, whole or not at all.");
  module.def("load_safetensors", &load_safetensors, "path"_a,
             "All of a .safetensors file's tensors by name, as `load_tensor` gives them.");
  module.def("load_metadata", &load_metadata, "path"_a, "A .safetensors file's `__metadata__`.");
  module.def("save_safetensors", &save_safetensors, "path"_a, "tensors"_a,
             "metadata"_a = nb::none(), "Writes a .safetensors file, whole or not at all.");
}

}  // namespace linsparse::python
