#include "cann/aclnn_tensor.h"

#include <algorithm>
#include <mutex>

#include "cann/device/failure.h"
#include "cann/device/handles.h"
#include "cann/device/process_wide.h"

namespace linsparse::cann {
namespace {

/// The live objects of one kind. Any thread may use them.
template <class T>
class Live {
 public:
  void* add(T object) {
    const std::lock_guard lock(mutex_);
    return objects_.add(std::move(object));
  }

  T find(const void* handle, std::string_view argument) {
    const std::lock_guard lock(mutex_);
    if (const T* const object = objects_.find(handle)) return *object;
    mistake(
        text("{} was destroyed, or never created. Destroy it only after the operator's second "
             "call has returned",
             argument));
  }

  void destroy(const void* handle) {
    const std::lock_guard lock(mutex_);
    if (handle != nullptr && !objects_.erase(handle)) {
      mistake("the argument was destroyed already, or never created. Destroy it only once");
    }
  }

 private:
  std::mutex mutex_;
  Handles<T> objects_;
};

Shape copy_of(const std::int64_t* values, std::uint64_t count, std::string_view argument) {
  if (count == 0) return {};
  require_pointer(values, argument);
  return {values, values + count};
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::uint64_t stride = 1;  // It may wrap: the operator refuses such sizes before it reads this.
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = static_cast<std::int64_t>(stride);
    stride *= shape[axis];
  }
  return strides;
}

}  // namespace

AclnnTensor find_tensor(const aclTensor* handle, std::string_view argument) {
  return process_wide<Live<AclnnTensor>>().find(handle, argument);
}

Shape find_array(const aclIntArray* handle, std::string_view argument) {
  return process_wide<Live<Shape>>().find(handle, argument);
}

}  // namespace linsparse::cann

using namespace linsparse;
using namespace linsparse::cann;

aclTensor* aclCreateTensor(const int64_t* view_dims, uint64_t rank, aclDataType dtype,
                           const int64_t* strides, int64_t offset, aclFormat /*format*/,
                           const int64_t* storage_dims, uint64_t storage_rank, void* data) {
  void* handle = nullptr;
  guarded(Interface::aclnn, __func__, [&] {
    AclnnTensor tensor{copy_of(view_dims, rank, "viewDims"), {}, offset, dtype, data};
    if (storage_rank > 0) require_pointer(storage_dims, "storageDims");
    tensor.strides = strides ? copy_of(strides, rank, "strides") : row_major_strides(tensor.shape);
    handle = process_wide<Live<AclnnTensor>>().add(std::move(tensor));
  });
  return static_cast<aclTensor*>(handle);
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count) {
  // The one array that an operator takes is compressInfo, and callers overstate its length.
  constexpr std::uint64_t kCompressInfoSize = 5;
  count = std::min(count, kCompressInfoSize);
  void* handle = nullptr;
  guarded(Interface::aclnn, __func__,
          [&] { handle = process_wide<Live<Shape>>().add(copy_of(values, count, "values")); });
  return static_cast<aclIntArray*>(handle);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  return guarded(Interface::aclnn, __func__,
                 [&] { process_wide<Live<AclnnTensor>>().destroy(tensor); });
}

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  return guarded(Interface::aclnn, __func__, [&] { process_wide<Live<Shape>>().destroy(array); });
}
