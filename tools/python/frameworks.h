// Every call that we make to NumPy and PyTorch. All need the GIL.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "linsparse/matrix.h"
#include "python/annotations.h"

namespace linsparse::python {

enum class Framework { numpy, torch };

/// An element type, in DLPack's terms.
struct DType {
  nb::dlpack::dtype_code code;
  int bits;

  bool operator==(const DType& other) const { return code == other.code && bits == other.bits; }
};

/// As in NumPy and PyTorch, such as "int8".
std::string name(DType dtype);

template <class T>
inline constexpr DType kDType{!std::is_integral_v<T> ? nb::dlpack::dtype_code::Float
                              : std::is_signed_v<T>  ? nb::dlpack::dtype_code::Int
                                                     : nb::dlpack::dtype_code::UInt,
                              8 * sizeof(T)};
template <>
inline constexpr DType kDType<Half>{nb::dlpack::dtype_code::Float, 16};

/// Looks up what the rest needs from NumPy. The module calls it once.
void import_numpy();

/// Never imports torch: whoever holds a tensor has done that.
bool is_tensor(nb::handle object);
/// Whether the tensor's values are the negation or the conjugate of what its memory holds.
bool has_lazy_sign(nb::handle tensor);
nb::ndarray<nb::ro> tensor_memory(nb::handle tensor);

/// A row-major NumPy array with undefined values.
nb::object new_array(DType dtype, const Shape& shape);

/// Aligned, row-major copies in the machine's byte order.
nb::object copy_tensor(nb::handle tensor);
nb::object copy_buffer(nb::handle buffer, DType dtype);

/// Python's `str(object)`.
std::string str(nb::handle object);

/// A Python int or float as a NumPy scalar of this type, since like NumPy we take it to have no
/// width of its own. Anything else as it is.
nb::object number_as(const char* type, nb::handle value);

/// A tensor over a NumPy array. Only for a call that was given a tensor.
nb::object to_torch(nb::handle array);

/// An array over `data`, which `owner` keeps alive.
nb::object wrap(void* data, nb::handle owner, DType dtype, const Shape& shape, Framework framework);

/// An array that takes over `values`, without a copy.
template <class T>
nb::object to_array(std::vector<T> values, const Shape& shape,
                    Framework framework = Framework::numpy) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(
      owned.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return wrap(owned.release()->data(), owner, kDType<T>, shape, framework);
}

/// The same, of rank 1.
template <class T>
nb::object to_array(std::vector<T> values, Framework framework = Framework::numpy) {
  const Shape shape{static_cast<std::int64_t>(values.size())};
  return to_array(std::move(values), shape, framework);
}

}  // namespace linsparse::python
