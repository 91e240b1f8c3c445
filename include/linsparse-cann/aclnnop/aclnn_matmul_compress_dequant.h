/* LinearSparse as an aclnn operator, emulated by linsparse; docs/cann.md describes it. */
#ifndef LINSPARSE_CANN_MATMUL_COMPRESS_DEQUANT_H
#define LINSPARSE_CANN_MATMUL_COMPRESS_DEQUANT_H

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Checks the tensors' descriptions, and makes an executor for one run.
 *
 * x1 is int8 [m, k], x2 the compressed int8 weight, bias int32, deqScale uint64 with a length that
 * is a multiple of 16, and out float16 [m, n]. compressInfo is {8, 8, k, n, 1}. offsetW and offsetX
 * have no effect. */
aclnnStatus aclnnMatmulCompressDequantGetWorkspaceSize(
    const aclTensor* x1, const aclTensor* x2, const aclTensor* compressIndex, const aclTensor* bias,
    const aclTensor* deqScale, const aclTensor* offsetW, int offsetX,
    const aclIntArray* compressInfo, aclTensor* out, uint64_t* workspaceSize,
    aclOpExecutor** executor);

/* Queues the work, and frees the executor. */
aclnnStatus aclnnMatmulCompressDequant(void* workspace, uint64_t workspaceSize,
                                       aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif
#endif
