#include "python/tensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "io/formats/dtypes.h"
#include "linsparse/interrupt.h"
#include "python/gil.h"

namespace linsparse::python {
namespace {

using Code = nb::dlpack::dtype_code;

DType numpy_type(const files::Tensor& tensor) {
  if (tensor.dtype() == files::Dtype::bfloat16) return kDType<float>;
  for (const Code code : {Code::Int, Code::UInt, Code::Float, Code::Complex, Code::Bool}) {
    for (const int bits : {8, 16, 32, 64}) {
      if (name(DType{code, bits}) == name(tensor.dtype())) return {code, bits};
    }
  }
  throw Error(Status::invalid_tensor_ini_match,
              fmt::format("NumPy has no type for {}", name(tensor.dtype())),
              {tensor.file(), tensor.name()});
}

/// A bfloat16 is the upper half of a float32.
void widen(const files::Blob& from, void* to) {
  const auto* const halves = reinterpret_cast<const std::uint16_t*>(from.data());
  std::transform(halves, halves + from.size() / 2, static_cast<std::uint32_t*>(to),
                 [](std::uint32_t half) { return half << 16; });
}

}  // namespace

nb::object to_array(const files::Tensor& tensor) {
  constexpr Index kChunk = Index{4} << 20;
  Array array = Array::empty(numpy_type(tensor), tensor.shape());
  auto* const target = static_cast<char*>(array.contiguous_data());
  const files::Blob& bytes = tensor.bytes();
  without_gil([&] {
    for (Index at = 0; at < bytes.size(); at += kChunk) {
      check_interrupt();
      const files::Blob chunk = bytes.slice(at, std::min(kChunk, bytes.size() - at));
      if (tensor.dtype() == files::Dtype::bfloat16) {
        widen(chunk, target + 2 * at);
      } else {
        std::memcpy(target + at, chunk.data(), chunk.size());
      }
      chunk.drop_pages();
    }
  });
  return array.object();
}

files::Tensor to_tensor(Array& array) {
  const std::optional<files::Dtype> dtype = find_dtype(name(array.dtype()), files::Spelling::name);
  if (!dtype) array.refuse_dtype("a type that tensor files hold");
  const Index size = byte_count(*dtype, array.shape());
  return {*dtype, array.shape(), files::Blob::borrow(array.contiguous_data(), size)};
}

}  // namespace linsparse::python
