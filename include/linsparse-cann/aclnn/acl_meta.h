/* The tensors and arrays that aclnn's operators take. This is linsparse's emulation of a subset of
 * CANN's header of this name; docs/cann.md describes it. */
#ifndef LINSPARSE_CANN_ACL_META_H
#define LINSPARSE_CANN_ACL_META_H

#include "acl/acl.h"

typedef struct aclTensor aclTensor;
typedef struct aclIntArray aclIntArray;
typedef struct aclOpExecutor aclOpExecutor;
typedef int32_t aclnnStatus;

#ifdef __cplusplus
constexpr aclnnStatus OK = 0;

extern "C" {
#endif

/* Copies the arrays and borrows the data. Element i lies at offset + sum(i[d] * strides[d]),
 * counted in elements. Null strides mean row-major. */
aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData);
aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t size);

/* Destroying null succeeds. A tensor's data is not freed. */
aclnnStatus aclDestroyTensor(const aclTensor* tensor);
aclnnStatus aclDestroyIntArray(const aclIntArray* array);

#ifdef __cplusplus
}
#endif
#endif
