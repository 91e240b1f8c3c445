#include "cann/operations/tensor.h"

#include <algorithm>

#include "atb/utils.h"
#include "cann/device/failure.h"

namespace linsparse::cann {

Span<const std::int64_t> sizes_of(const vendor::Dims& dims) {
  return {dims.dims, dims.dimNum > vendor::MAX_DIM ? 0 : static_cast<Index>(dims.dimNum)};
}

Shape shape_of(const vendor::TensorDesc& desc) {
  const Span<const std::int64_t> sizes = sizes_of(desc.shape);
  return {sizes.begin(), sizes.end()};
}

Index elements_of(const vendor::TensorDesc& desc) {
  return static_cast<Index>(vendor::Utils::GetTensorNumel(desc));
}

Index bytes_of(const vendor::TensorDesc& desc) {
  return static_cast<Index>(vendor::Utils::GetTensorSize(desc));
}

std::string type_name(aclDataType dtype) {
  return atb::type_name(static_cast<atb::DataType>(dtype));
}

vendor::TensorDesc describe(aclDataType dtype, const Shape& shape, aclFormat format) {
  vendor::TensorDesc desc{dtype, format, {}};
  std::copy(shape.begin(), shape.end(), desc.shape.dims);
  desc.shape.dimNum = shape.size();
  return desc;
}

Descs descs_of(const vendor::SVector<vendor::Tensor>& tensors) {
  Descs descs;
  descs.reserve(tensors.size());
  for (const vendor::Tensor& tensor : tensors) descs.push_back(tensor.desc);
  return descs;
}

vendor::SVector<vendor::TensorDesc> to_svector(const Descs& descs) {
  vendor::SVector<vendor::TensorDesc> result;
  for (const vendor::TensorDesc& desc : descs) result.push_back(desc);
  return result;
}

bool is_empty(const vendor::TensorDesc& desc) {
  const Span<const std::int64_t> sizes = sizes_of(desc.shape);
  return desc.shape.dimNum == 0 || std::find(sizes.begin(), sizes.end(), 0) != sizes.end();
}

void check_rank_and_size(std::string_view tensor, const vendor::TensorDesc& desc) {
  atb::check_rank_and_size(tensor, static_cast<atb::DataType>(desc.dtype), desc.shape.dims,
                           desc.shape.dimNum);
}

void check_type(std::string_view tensor, const vendor::TensorDesc& desc,
                std::initializer_list<atb::DataType> dtypes,
                std::initializer_list<atb::Format> formats) {
  atb::check_dtype(tensor, static_cast<atb::DataType>(desc.dtype), dtypes);
  atb::check_format(tensor, static_cast<atb::Format>(desc.format), formats);
}

void check_not_bfloat16(std::string_view tensor, aclDataType dtype) {
  if (dtype != ACL_BF16) return;
  throw Failure(vendor::ERROR_INVALID_TENSOR_DTYPE,
                text("{} is bfloat16, which a 310P does not have. Use float16", tensor));
}

}  // namespace linsparse::cann

uint64_t atb::Utils::GetTensorSize(const Tensor& tensor) { return GetTensorSize(tensor.desc); }

uint64_t atb::Utils::GetTensorSize(const TensorDesc& desc) {
  return linsparse::atb::byte_count(static_cast<linsparse::atb::DataType>(desc.dtype),
                                    linsparse::cann::sizes_of(desc.shape));
}

uint64_t atb::Utils::GetTensorNumel(const Tensor& tensor) { return GetTensorNumel(tensor.desc); }

uint64_t atb::Utils::GetTensorNumel(const TensorDesc& desc) {
  return linsparse::atb::element_count(linsparse::cann::sizes_of(desc.shape));
}
