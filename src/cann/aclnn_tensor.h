// aclnn's tensors and arrays, behind their handles.
#pragma once

#include <string_view>

#include "aclnn/acl_meta.h"
#include "linsparse/shape.h"

namespace linsparse::cann {

struct AclnnTensor {
  Shape shape;
  Shape strides;  ///< In elements, like the offset.
  Index offset;
  aclDataType dtype;
  void* data;
};

/// Each returns a copy, and throws, naming the argument, if the handle was destroyed.
AclnnTensor find_tensor(const aclTensor* handle, std::string_view argument);
Shape find_array(const aclIntArray* handle, std::string_view argument);

}  // namespace linsparse::cann
