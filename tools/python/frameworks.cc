#include "python/frameworks.h"

#include <fmt/format.h>

#include <map>

#include "python/gil.h"
#include "python/openmp.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;
using Code = nb::dlpack::dtype_code;

// These handles are never released: the interpreter may be gone when statics are destroyed.
struct {
  nb::handle array;
  nb::handle empty;
  nb::handle dtype;
} numpy;

struct Torch {
  nb::handle tensor_type;
  nb::handle to_dlpack;  // Several microseconds quicker than Tensor.__dlpack__.
  nb::handle from_numpy;
  nb::handle contiguous_format;
  nb::handle is_neg;
  nb::handle is_conj;
} torch;

bool find_torch() {
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module.is_valid() || !nb::hasattr(module, "Tensor")) return false;
  find_torch_team(str(module.attr("_C").attr("__file__")).c_str());
  torch = {nb::getattr(module, "Tensor").release(),
           nb::getattr(nb::module_::import_("torch.utils.dlpack"), "to_dlpack").release(),
           nb::getattr(module, "from_numpy").release(),
           nb::getattr(module, "contiguous_format").release(),
           nb::getattr(module.attr("Tensor"), "is_neg").release(),
           nb::getattr(module.attr("Tensor"), "is_conj").release()};
  return true;
}

nb::handle numpy_dtype(DType dtype) {
  static std::map<std::pair<Code, int>, nb::handle> known;
  nb::handle& entry = known[{dtype.code, dtype.bits}];
  if (!entry.is_valid()) entry = numpy.dtype(name(dtype).c_str()).release();
  return entry;
}

}  // namespace

std::string name(DType dtype) {
  switch (dtype.code) {
    case Code::Int:
      return fmt::format("int{}", dtype.bits);
    case Code::UInt:
      return fmt::format("uint{}", dtype.bits);
    case Code::Float:
      return fmt::format("float{}", dtype.bits);
    case Code::Bfloat:
      return fmt::format("bfloat{}", dtype.bits);
    case Code::Complex:
      return fmt::format("complex{}", dtype.bits);
    default:
      return dtype == DType{Code::Bool, 8} ? "bool" : "";
  }
}

void import_numpy() {
  const nb::module_ module = nb::module_::import_("numpy");
  numpy = {nb::getattr(module, "array").release(), nb::getattr(module, "empty").release(),
           nb::getattr(module, "dtype").release()};
}

bool is_tensor(nb::handle object) {
  return call_python([&] {
    return (torch.tensor_type.is_valid() || find_torch()) &&
           nb::isinstance(object, torch.tensor_type);
  });
}

bool has_lazy_sign(nb::handle tensor) {
  return call_python([&] {
    return nb::cast<bool>(torch.is_neg(tensor)) || nb::cast<bool>(torch.is_conj(tensor));
  });
}

nb::ndarray<nb::ro> tensor_memory(nb::handle tensor) {
  return nb::cast<nb::ndarray<nb::ro>>(call_python([&] { return torch.to_dlpack(tensor); }), false);
}

nb::object new_array(DType dtype, const Shape& shape) {
  nb::list sizes;
  for (const std::int64_t size : shape) sizes.append(size);
  return call_python([&] { return numpy.empty(sizes, numpy_dtype(dtype)); });
}

nb::object copy_tensor(nb::handle tensor) {
  return call_python(
      [&] { return tensor.attr("clone")("memory_format"_a = torch.contiguous_format); });
}

nb::object copy_buffer(nb::handle buffer, DType dtype) {
  const nb::object memory = nb::steal(PyMemoryView_FromObject(buffer.ptr()));
  return call_python([&] { return numpy.array(memory, numpy_dtype(dtype), "order"_a = "C"); });
}

std::string str(nb::handle object) {
  return call_python([&] { return nb::str(object); }).c_str();
}

nb::object to_torch(nb::handle array) {
  return call_python([&] { return torch.from_numpy(array); });
}

nb::object number_as(const char* type, nb::handle value) {
  if (!PyFloat_CheckExact(value.ptr()) && !PyLong_CheckExact(value.ptr())) return nb::borrow(value);
  return call_python([&] { return numpy.array(value, type); });
}

nb::object wrap(void* data, nb::handle owner, DType dtype, const Shape& shape,
                Framework framework) {
  const std::vector<std::size_t> sizes(shape.begin(), shape.end());
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(dtype.code),
                               static_cast<std::uint8_t>(dtype.bits), 1};
  nb::object array =
      nb::cast(nb::ndarray<nb::numpy>(data, sizes.size(), sizes.data(), owner, nullptr, type));
  // NumPy takes 64-bit integers for its `longlong` types, and torch refuses the unsigned one.
  if (dtype.bits == 64) array = call_python([&] { return array.attr("view")(numpy_dtype(dtype)); });
  return framework == Framework::torch ? to_torch(array) : array;
}

}  // namespace linsparse::python
