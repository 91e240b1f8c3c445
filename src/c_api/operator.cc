// The operator, its stages, layers and the reference, for C.
#include <string>
#include <vector>

#include "c_api/boundary.h"
#include "linsparse/layer.h"
#include "linsparse/linear_sparse.h"
#include "linsparse/reference.h"
#include "linsparse/stages.h"

using namespace linsparse;
using namespace linsparse::c_api;

struct linsparse_layer : Layer {};  // NOLINT(*-identifier-naming)

namespace {

template <class Prepare>
linsparse_status create(linsparse_layer** layer, const linsparse_quantization* quantization,
                        linsparse_error* error, const Prepare& prepare) {
  return guarded(error, [&] {
    *required("layer", layer) = nullptr;
    Layer prepared = prepare();
    if (quantization) prepared = prepared.with_input(quantization_of(quantization, prepared.k()));
    *layer = new linsparse_layer{prepared};
  });
}

template <class T>
linsparse_status run(const linsparse_layer* layer, const T* x, Index m, uint16_t* output,
                     linsparse_error* error) {
  return guarded(error, [&] {
    const auto input = matrix("x", x, m, required("layer", layer)->k());
    layer->run(input, matrix("output", output, m, layer->n()));
  });
}

}  // namespace

const char* linsparse_version() { return version().data(); }

const char* linsparse_kernels(int64_t number) {
  const char* name = nullptr;
  guarded(nullptr, [&] {
    Options options;
    options.kernels = available_kernels().at(number);
    name = selected_kernels(options).data();  // A literal, which unlike the list outlives the call.
  });
  return name;
}

uint64_t linsparse_make_deq_scale(float multiplier) { return make_deq_scale(multiplier); }

linsparse_status linsparse_linear_sparse(const int8_t* x, int64_t m, const linsparse_weight* weight,
                                         const int32_t* bias, const uint64_t* deq_scale,
                                         uint16_t* output, const linsparse_options* options,
                                         linsparse_error* error) {
  return guarded(error, [&] {
    const CompressedView w = weight_of(weight);
    const Int8View input = matrix("x", x, m, w.k);
    linear_sparse(input, w, bias_of(bias, w.n), scales_of(deq_scale, w.n),
                  matrix("output", output, m, w.n), options_of(options));
  });
}

linsparse_status linsparse_accumulate(const int8_t* x, int64_t m, const linsparse_weight* weight,
                                      const int32_t* bias, int32_t* accumulators,
                                      const linsparse_options* options, linsparse_error* error) {
  return guarded(error, [&] {
    const CompressedView w = weight_of(weight);
    const Int8View input = matrix("x", x, m, w.k);
    accumulate(input, w, bias_of(bias, w.n), matrix("accumulators", accumulators, m, w.n),
               options_of(options));
  });
}

linsparse_status linsparse_dequantize(const int32_t* accumulators, int64_t m, int64_t n,
                                      const uint64_t* deq_scale, uint16_t* output,
                                      const linsparse_options* options, linsparse_error* error) {
  return guarded(error, [&] {
    const auto sums = matrix("accumulators", accumulators, m, n);
    dequantize(sums, {}, scales_of(deq_scale, n), matrix("output", output, m, n),
               options_of(options));
  });
}

linsparse_status linsparse_quantize(const uint16_t* x, int64_t m, int64_t k,
                                    const linsparse_quantization* quantization, int8_t* output,
                                    const linsparse_options* options, linsparse_error* error) {
  return guarded(error, [&] {
    const auto input = matrix("x", x, m, k);
    quantize(input, quantization_of(quantization, k), matrix("output", output, m, k),
             options_of(options));
  });
}

linsparse_status linsparse_layer_create(const linsparse_weight* weight, const int32_t* bias,
                                        const uint64_t* deq_scale,
                                        const linsparse_quantization* quantization,
                                        linsparse_layer** layer, const linsparse_options* options,
                                        linsparse_error* error) {
  return create(layer, quantization, error, [&] {
    const CompressedView w = weight_of(weight);
    return Layer(w, bias_of(bias, w.n), scales_of(deq_scale, w.n), options_of(options));
  });
}

linsparse_status linsparse_layer_from_dense(const int8_t* dense, int64_t n, int64_t k,
                                            const int32_t* bias, const uint64_t* deq_scale,
                                            const linsparse_quantization* quantization,
                                            linsparse_layer** layer,
                                            const linsparse_options* options,
                                            linsparse_error* error) {
  return create(layer, quantization, error, [&] {
    return Layer::from_dense(matrix("dense", dense, n, k), bias_of(bias, n),
                             scales_of(deq_scale, n), options_of(options));
  });
}

linsparse_status linsparse_layer_run(const linsparse_layer* layer, const int8_t* x, int64_t m,
                                     uint16_t* output, linsparse_error* error) {
  return run(layer, x, m, output, error);
}

linsparse_status linsparse_layer_run_float16(const linsparse_layer* layer, const uint16_t* x,
                                             int64_t m, uint16_t* output, linsparse_error* error) {
  return run(layer, x, m, output, error);
}

void linsparse_layer_destroy(linsparse_layer* layer) { delete layer; }

linsparse_status linsparse_reference_linear(const int8_t* x, int64_t m, const int8_t* dense,
                                            int64_t n, int64_t k, const int32_t* bias,
                                            const uint64_t* deq_scale, uint16_t* output,
                                            const linsparse_options* options,
                                            linsparse_error* error) {
  return guarded(error, [&] {
    const Int8View input = matrix("x", x, m, k);
    const Int8View weight = matrix("dense", dense, n, k);
    const Options chosen = options_of(options);
    output_shape({m, k}, n, chosen.strict);
    reference::linear(input, weight, bias_of(bias, n), scales_of(deq_scale, n),
                      matrix("output", output, m, n), chosen.numerics, chosen.threads);
  });
}

linsparse_status linsparse_reference_quantize(const uint16_t* x, int64_t m, int64_t k,
                                              const linsparse_quantization* quantization,
                                              int8_t* output, linsparse_error* error) {
  return guarded(error, [&] {
    const auto input = matrix("x", x, m, k);
    reference::quantize(input, quantization_of(quantization, k), matrix("output", output, m, k));
  });
}
