/* A C program for the card. It multiplies by a weight of ones, which is one raw block. */
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl_rt.h"
#include "aclnnop/aclnn_matmul_compress_dequant.h"
#include "aclnnop/aclnn_trans_quant_param.h"

enum { N = 16, K = 32 };

#define CHECK(call) \
  if ((call) != ACL_SUCCESS) exit(1)

static void* last_block;

/* A tensor of rank 1, or [1, count] of rank 2, with every byte set to `byte`. */
static aclTensor* filled(aclDataType type, uint64_t rank, int64_t count, size_t bytes, int byte) {
  const int64_t dims[] = {1, count};
  CHECK(aclrtMalloc(&last_block, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemset(last_block, bytes, byte, bytes));
  return aclCreateTensor(dims + 2 - rank, rank, type, NULL, 0, ACL_FORMAT_ND, NULL, 0, last_block);
}

int main(void) {
  float scales[N];
  uint64_t* words = NULL;
  uint64_t count = 0;
  for (int i = 0; i < N; ++i) scales[i] = 0.5F * (float)i;
  CHECK(aclnnTransQuantParam(scales, N, NULL, 0, &words, &count));

  CHECK(aclrtSetDevice(0));
  aclTensor* x = filled(ACL_INT8, 2, K, K, 2);
  aclTensor* weight = filled(ACL_INT8, 1, N * K, N * K, 1);
  aclTensor* bias = filled(ACL_INT32, 1, N, 4 * N, 0);
  aclTensor* index = filled(ACL_INT8, 1, 8, 8, 0);
  CHECK(aclrtMemset(last_block, 1, N * K / 128, 1));
  aclTensor* scale = filled(ACL_UINT64, 1, N, 8 * N, 0);
  CHECK(aclrtMemcpy(last_block, 8 * N, words, 8 * count, ACL_MEMCPY_HOST_TO_DEVICE));
  free(words);
  aclTensor* out = filled(ACL_FLOAT16, 2, N, 2 * N, 0);

  const int64_t info[] = {8, 8, K, N, 1};
  aclOpExecutor* executor = NULL;
  void* workspace = NULL;
  uint64_t size = 0;
  CHECK(aclnnMatmulCompressDequantGetWorkspaceSize(
      x, weight, index, bias, scale, NULL, 0, aclCreateIntArray(info, 5), out, &size, &executor));
  CHECK(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclnnMatmulCompressDequant(workspace, size, executor, NULL));
  CHECK(aclrtSynchronizeDevice());

  aclFloat16 result[N];
  CHECK(aclrtMemcpy(result, sizeof result, last_block, sizeof result, ACL_MEMCPY_DEVICE_TO_HOST));
  for (int i = 0; i < N; ++i) {
    if (aclFloat16ToFloat(result[i]) != 2 * K * scales[i]) return 1;
  }
  printf("%s gave the right product\n", aclrtGetSocName());
  return 0;
}
