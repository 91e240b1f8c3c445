// The vendor's tensor descriptions, in the terms of the operator's checks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/atb_checks.h"
#include "atb/types.h"

namespace linsparse::cann {

/// The names in the vendor's headers. Plain `atb` is `linsparse::atb` here.
namespace vendor = ::atb;

using Descs = std::vector<vendor::TensorDesc>;

/// No sizes for a rank above 8.
Span<const std::int64_t> sizes_of(const vendor::Dims& dims);
Shape shape_of(const vendor::TensorDesc& desc);
Index elements_of(const vendor::TensorDesc& desc);
Index bytes_of(const vendor::TensorDesc& desc);
std::string type_name(aclDataType dtype);

vendor::TensorDesc describe(aclDataType dtype, const Shape& shape,
                            aclFormat format = ACL_FORMAT_ND);
Descs descs_of(const vendor::SVector<vendor::Tensor>& tensors);
vendor::SVector<vendor::TensorDesc> to_svector(const Descs& descs);

/// Of rank 0, or with a size of 0.
bool is_empty(const vendor::TensorDesc& desc);

void check_rank_and_size(std::string_view tensor, const vendor::TensorDesc& desc);
void check_type(std::string_view tensor, const vendor::TensorDesc& desc,
                std::initializer_list<atb::DataType> dtypes,
                std::initializer_list<atb::Format> formats = {atb::Format::nd});
/// A 310P has no bfloat16.
void check_not_bfloat16(std::string_view tensor, aclDataType dtype);

}  // namespace linsparse::cann
