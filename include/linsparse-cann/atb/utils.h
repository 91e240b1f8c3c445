// The size of an ATB tensor.
#pragma once

#include "atb/types.h"

namespace atb {

/// Each gives 0 for rank 0, for a size that is not positive, and on overflow.
class Utils {
 public:
  /// In bytes.
  static uint64_t GetTensorSize(const Tensor& tensor);
  static uint64_t GetTensorSize(const TensorDesc& desc);
  /// In elements.
  static uint64_t GetTensorNumel(const Tensor& tensor);
  static uint64_t GetTensorNumel(const TensorDesc& desc);
};

}  // namespace atb
