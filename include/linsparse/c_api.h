/* linsparse for C99, and for any language that can call C (docs/c.md).
 *
 * A function that can fail returns a status and, if `error` is not NULL, describes a failure there.
 * Results go into the caller's buffers, whose contents mean nothing after a failure. Matrices are
 * row-major and contiguous, and a float16 is its 16 bits. `options` may be NULL for the defaults,
 * and `bias` for none. Every function may be called from several threads at once. */
#ifndef LINSPARSE_C_API_H
#define LINSPARSE_C_API_H

/* NOLINTBEGIN(modernize-use-using,readability-identifier-naming) */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Statuses. Those below 1000 are ATB's own. */
typedef int32_t linsparse_status;
enum {
  LINSPARSE_OK = 0,
  LINSPARSE_INVALID_PARAM = 1,             /* An option, a name, or a NULL pointer. */
  LINSPARSE_INVALID_TENSOR_DIM = 8,        /* A shape, a limit, or a refusal under `strict`. */
  LINSPARSE_INVALID_TENSOR_SIZE = 9,       /* An empty tensor, or a buffer that is too small. */
  LINSPARSE_INVALID_TENSOR_INI_MATCH = 13, /* A tensor's type or format. */
  LINSPARSE_CORRUPT_INDEX = 1001,
  LINSPARSE_CORRUPT_WEIGHT = 1002,
  LINSPARSE_INVALID_SCALE = 1003,
  LINSPARSE_UNAVAILABLE_KERNELS = 1004,
  LINSPARSE_OUT_OF_RESOURCES = 1005 /* The system refused memory or a thread. */
};

typedef struct linsparse_error {
  int64_t block;     /* The block at fault, or -1. */
  char message[512]; /* Names the argument, what was expected and what was found. */
} linsparse_error;

/* A member that is zero or NULL has its default, which is listed first. docs/numerics.md explains
 * the model and its switches. A switch's own member overrides what `model` says of it. */
typedef struct linsparse_options {
  const char* model;       /* "documented", "ieee", or with switches: "ieee,scale_bits=19". */
  const char* accumulator; /* "float32", "round16", "truncate16" or "half_up16". */
  const char* overflow;    /* The model's, "saturate" or "infinity". */
  const char* kernels;     /* The best, or a name from `linsparse_kernels`. */
  int32_t scale_bits;      /* 32 or 19. */
  int32_t strict;          /* If not 0, refuse what the vendor's manual does not promise. */
  int32_t threads;         /* All cores, or at most this many. */
} linsparse_options;

/* A compressed int8 [n, k] weight. Sizes count bytes. */
typedef struct linsparse_weight {
  const int8_t* weight;
  int64_t weight_size;
  const int8_t* index; /* The operator's compressIdx. */
  int64_t index_size;
  int64_t n;
  int64_t k;
} linsparse_weight;

/* How a runtime makes int8 from float16. */
typedef struct linsparse_quantization {
  const uint16_t* scale; /* input_scale, as float16. */
  const int8_t* offset;  /* input_offset, or NULL for 0. */
  int64_t count;         /* Of each: 1, or k. */
  const char* runtime;   /* "vllm", which NULL also means, or "mindie". */
} linsparse_quantization;

/* Such as "0.3.0". */
const char* linsparse_version(void);
/* The kernel sets that this CPU can run, best first; NULL past the last. */
const char* linsparse_kernels(int64_t number);
/* The deqScale word that multiplies by `multiplier`. */
uint64_t linsparse_make_deq_scale(float multiplier);

/* The operator. x is [m, k], `bias` and `deq_scale` are [n], and the result is [m, n]. */

linsparse_status linsparse_linear_sparse(const int8_t* x, int64_t m, const linsparse_weight* weight,
                                         const int32_t* bias, const uint64_t* deq_scale,
                                         uint16_t* output, const linsparse_options* options,
                                         linsparse_error* error);
/* Its two halves: x * W^T + bias, and then scaling and rounding. */
linsparse_status linsparse_accumulate(const int8_t* x, int64_t m, const linsparse_weight* weight,
                                      const int32_t* bias, int32_t* accumulators,
                                      const linsparse_options* options, linsparse_error* error);
linsparse_status linsparse_dequantize(const int32_t* accumulators, int64_t m, int64_t n,
                                      const uint64_t* deq_scale, uint16_t* output,
                                      const linsparse_options* options, linsparse_error* error);
/* The step before it: float16 [m, k] to int8. */
linsparse_status linsparse_quantize(const uint16_t* x, int64_t m, int64_t k,
                                    const linsparse_quantization* quantization, int8_t* output,
                                    const linsparse_options* options, linsparse_error* error);

/* A layer is decoded once, keeps nothing of its arguments, and never changes. With a
 * `quantization`, which may be NULL, it also runs on float16. After a failure `*layer` is NULL. */

typedef struct linsparse_layer linsparse_layer;

linsparse_status linsparse_layer_create(const linsparse_weight* weight, const int32_t* bias,
                                        const uint64_t* deq_scale,
                                        const linsparse_quantization* quantization,
                                        linsparse_layer** layer, const linsparse_options* options,
                                        linsparse_error* error);
linsparse_status linsparse_layer_from_dense(const int8_t* dense, int64_t n, int64_t k,
                                            const int32_t* bias, const uint64_t* deq_scale,
                                            const linsparse_quantization* quantization,
                                            linsparse_layer** layer,
                                            const linsparse_options* options,
                                            linsparse_error* error);
linsparse_status linsparse_layer_run(const linsparse_layer* layer, const int8_t* x, int64_t m,
                                     uint16_t* output, linsparse_error* error);
linsparse_status linsparse_layer_run_float16(const linsparse_layer* layer, const uint16_t* x,
                                             int64_t m, uint16_t* output, linsparse_error* error);
/* Takes NULL too. */
void linsparse_layer_destroy(linsparse_layer* layer);

/* The codec. */

/* The size of a buffer in which `linsparse_compress` can put any [n, k] weight and its index. */
linsparse_status linsparse_compress_bound(int64_t n, int64_t k, int64_t* size,
                                          linsparse_error* error);
/* Fills `buffer`, and points `weight` into it. `mode` is "low", which NULL also means, or "high".
 */
linsparse_status linsparse_compress(const int8_t* dense, int64_t n, int64_t k, const char* mode,
                                    int8_t* buffer, int64_t buffer_size, linsparse_weight* weight,
                                    const linsparse_options* options, linsparse_error* error);
linsparse_status linsparse_decompress(const linsparse_weight* weight, int8_t* dense,
                                      const linsparse_options* options, linsparse_error* error);

/* The reference: slow, plain code that shares no logic with the above. */

linsparse_status linsparse_reference_linear(const int8_t* x, int64_t m, const int8_t* dense,
                                            int64_t n, int64_t k, const int32_t* bias,
                                            const uint64_t* deq_scale, uint16_t* output,
                                            const linsparse_options* options,
                                            linsparse_error* error);
linsparse_status linsparse_reference_decompress(const linsparse_weight* weight, int8_t* dense,
                                                linsparse_error* error);
linsparse_status linsparse_reference_quantize(const uint16_t* x, int64_t m, int64_t k,
                                              const linsparse_quantization* quantization,
                                              int8_t* output, linsparse_error* error);

/* Comparing. `tolerance` is "exact", which NULL also means, "ulp:N", "atb" or "atb-old". A
 * difference is no failure of the call: read `passed`. */

typedef struct linsparse_comparison {
  int64_t passed;     /* 1 or 0. */
  int64_t differing;  /* Elements whose bits differ. */
  int64_t mismatches; /* Those of them outside the tolerance. */
  char report[8192];  /* Where they are and, for a case, which numerics would explain them. */
} linsparse_comparison;

linsparse_status linsparse_compare(const uint16_t* actual, const uint16_t* expected, int64_t rows,
                                   int64_t cols, const char* tolerance,
                                   linsparse_comparison* comparison, linsparse_error* error);
/* Integers compare exactly. */
linsparse_status linsparse_compare_int8(const int8_t* actual, const int8_t* expected, int64_t rows,
                                        int64_t cols, linsparse_comparison* comparison,
                                        linsparse_error* error);
linsparse_status linsparse_compare_int32(const int32_t* actual, const int32_t* expected,
                                         int64_t rows, int64_t cols,
                                         linsparse_comparison* comparison, linsparse_error* error);

/* Edge cases for testing your own kernel (docs/testing.md). */

/* Only `linsparse_case_create` makes one, and its pointers last until it is destroyed. */
typedef struct linsparse_case {
  const char* name;
  const char* covers; /* The mistake that it would reveal. */
  int64_t m;
  const int8_t* x;
  linsparse_weight weight;
  const int8_t* dense; /* The [n, k] weight, for a backend without a decoder. */
  const int32_t* bias;
  const uint64_t* deq_scale;
} linsparse_case;

/* NULL past the last. If `strict` is not 0, only cases within the limits of the vendor's manual. */
const char* linsparse_case_name(int64_t number, int32_t strict);
/* The seed changes a case's values, and never what it covers; the usual one is 1. */
linsparse_status linsparse_case_create(const char* name, uint64_t seed,
                                       const linsparse_case** inputs, linsparse_error* error);
/* Judges a backend's [m, n] output by the reference. One that changed the inputs does not pass. */
linsparse_status linsparse_case_check(const linsparse_case* inputs, const uint16_t* actual,
                                      const char* tolerance, linsparse_comparison* comparison,
                                      const linsparse_options* options, linsparse_error* error);
/* Takes NULL too. */
void linsparse_case_destroy(const linsparse_case* inputs);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-use-using,readability-identifier-naming) */

#endif
