/* Packing float scales into deqScale words, emulated by linsparse; docs/cann.md describes it. */
#ifndef LINSPARSE_CANN_TRANS_QUANT_PARAM_H
#define LINSPARSE_CANN_TRANS_QUANT_PARAM_H

#include <stdlib.h>

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Runs on the host. Offsets are optional, and one scale or offset serves all words. Unless there is
 * one word, zero words pad the result to a multiple of 16. Release it with free(). */
aclnnStatus aclnnTransQuantParam(const float* scaleArray, uint64_t scaleSize,
                                 const float* offsetArray, uint64_t offsetSize,
                                 uint64_t** quantParam, uint64_t* quantParamSize);

#ifdef __cplusplus
}
#endif
#endif
