// The operator: in one call, as a prepared layer, and in stages.
#include <nanobind/stl/string.h>

#include "linsparse/layer.h"
#include "linsparse/linear_sparse.h"
#include "linsparse/stages.h"
#include "python/arguments.h"
#include "python/arrays.h"
#include "python/bindings.h"
#include "python/results.h"
#include "support/text.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

nb::object run_once(Array x, Array weight, BiasArgument bias, Array deq_scale, Array index,
                    const Options& options) {
  const Bytes weight_bytes = weight.bytes();
  const Bias biases = bias.values();
  const DeqScales scales = deq_scale.deq_scales();
  const Bytes index_bytes = index.bytes();
  const Index n = column_count(biases, scales);
  return product<Half>(x, n, options.strict, [&](Int8View rows, MatrixView<Half> output) {
    linear_sparse(rows, {weight_bytes, index_bytes, n, rows.cols()}, biases, scales, output,
                  options);
  });
}

PyArrayT run_in_atb_order(const PyArrayT& x, const PyBytes& weight, const PyArray& bias,
                          const PyArray& deq_scale, const PyBytes& index,
                          const PyNumerics& numerics, const PyBool& strict, const PyInt& threads,
                          const PyStr& kernels) {
  Options options = to_options(threads, kernels, to_numerics(numerics));
  options.strict = to_bool("strict", strict);
  return run_once({"x", x}, {"weight", weight}, BiasArgument(bias), {"deq_scale", deq_scale},
                  {"index", index}, options);
}

PyArrayT run_in_torch_npu_order(const PyArrayT& x1, const PyBytes& x2,
                                const PyBytes& compress_index, const PyArray& bias,
                                const PyArray& scale) {
  return run_once({"x1", x1}, {"x2", x2}, BiasArgument(bias), {"scale", scale},
                  {"compress_index", compress_index}, {});
}

void prepare(Layer* self, const PyBytes& weight, const PyArray& bias, const PyArray& deq_scale,
             const PyBytes& index, const PyInt& k, const PyNumerics& numerics, const PyBool& strict,
             const PyInt& threads, const PyStr& kernels) {
  Options options = to_options(threads, kernels, to_numerics(numerics));
  options.strict = to_bool("strict", strict);
  Array weight_array("weight", weight);
  BiasArgument bias_array(bias);
  Array scale_array("deq_scale", deq_scale);
  Array index_array("index", index);
  const Bias biases = bias_array.values();
  const DeqScales scales = scale_array.deq_scales();
  const CompressedView compressed{weight_array.bytes(), index_array.bytes(),
                                  column_count(biases, scales), to_index("k", k)};
  without_gil([&] { new (self) Layer(compressed, biases, scales, options); });
}

PyArrayT run_layer(const Layer& layer, const PyArrayT& x) {
  Array input("x", x);
  return product<Half>(input, layer.n(), layer.strict(),
                       [&](Int8View rows, MatrixView<Half> output) { layer.run(rows, output); });
}

PyArrayT run_accumulate(const PyArrayT& x, const PyBytes& weight, const PyArray& bias,
                        const PyBytes& index, const PyNumerics& numerics, const PyInt& threads,
                        const PyStr& kernels) {
  const Options options = to_options(threads, kernels, to_numerics(numerics));
  Array input("x", x);
  Array weight_array("weight", weight);
  Array bias_array("bias", bias);
  Array index_array("index", index);
  const Bytes weight_bytes = weight_array.bytes();
  const Bias biases = bias_array.bias();
  const Bytes index_bytes = index_array.bytes();
  const Index n = biases.size();
  return product<std::int32_t>(input, n, /*strict=*/false, [&](Int8View rows, auto sums) {
    accumulate(rows, {weight_bytes, index_bytes, n, rows.cols()}, biases, sums, options);
  });
}

PyArrayT run_dequantize(const PyArrayT& accumulators, const PyArray& deq_scale, const PyArray& bias,
                        const PyNumerics& numerics, const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels, to_numerics(numerics));
  Array input("accumulators", accumulators);
  BiasArgument bias_array(bias);
  Array scale_array("deq_scale", deq_scale);
  const MatrixView<const std::int32_t> sums = input.rows<std::int32_t>();
  const Bias biases = bias_array.values();
  const DeqScales scales = scale_array.deq_scales();
  return filled<Half>(input.shape(), input.framework(), [&](MatrixView<Half> output) {
    dequantize(sums, biases, scales, output, options);
  });
}

}  // namespace

void bind_operator(nb::module_& module) {
  module.def("linear_sparse", &run_in_atb_order, "x"_a, "weight"_a, "bias"_a.none(), "deq_scale"_a,
             "index"_a, nb::kw_only(), "numerics"_a = "documented", "strict"_a = false,
             "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
Ascend's LinearSparse operator: float16((x @ W.T + bias) * scale), straight from compressed bytes.

Args:
    x: int8, [m, k] or [b, m, k].
    weight: The compressed [n, k] weight W, as int8 or uint8 bytes.
    bias: int32, [n] or [1, n]; or None.
    deq_scale: uint64 or int64 words (see `make_deq_scale`), [n] or [1, n]; or, with a bias, one.
    index: The weight's compressIdx, as int8 or uint8 bytes.
    numerics: 'documented', 'ieee' or a `Numerics`.
    strict: Refuse shapes that the vendor's manual does not promise.
    threads: The most threads to use. The default is `default_threads()`.
    kernels: One of `available_kernels()`. The default is LINSPARSE_KERNELS, or else the best.

Returns:
    float16, in x's shape with n for k. It is a torch tensor if x is one.

Raises:
    Error: For a wrong type, shape or option, a refused scale, or corrupt bytes.)");

  module.def("npu_matmul_compress_dequant", &run_in_torch_npu_order, "x1"_a, "x2"_a,
             "compress_index"_a, "bias"_a, "scale"_a,
             "`linear_sparse` with torch_npu's order and names: x1 is x, and x2 the weight.");

  nb::class_<Layer>(module, "Layer", R"(
A weight that is checked and decoded once, and then run many times: `layer(x)`.

It keeps nothing of its arguments and never changes, so any number of threads may call it at once.)")
      .def("__init__", &prepare, "weight"_a, "bias"_a.none(), "deq_scale"_a, "index"_a, "k"_a,
           nb::kw_only(), "numerics"_a = "documented", "strict"_a = false, "threads"_a = nb::none(),
           "kernels"_a = nb::none(), "The arguments of `linear_sparse`, with k in place of x.")
      .def("__call__", &run_layer, "x"_a,
           "The bits that `linear_sparse` gives for x, which is int8, [m, k] or [b, m, k].")
      .def_prop_ro("n", &Layer::n, "The output's columns.")
      .def_prop_ro("k", &Layer::k, "x's columns.")
      .def_prop_ro("nbytes", &Layer::size_in_bytes, "The memory that the prepared weight takes.")
      .def("__repr__", [](const Layer& self) {
        return text("<linsparse.Layer n={} k={}>", self.n(), self.k());
      });

  module.def("accumulate", &run_accumulate, "x"_a, "weight"_a, "bias"_a, "index"_a, nb::kw_only(),
             "numerics"_a = "documented", "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
The first half of `linear_sparse`: x @ W.T + bias, brought into int32 as the model says.

The bias gives n, so pass zeros for the bare dot products.)");

  module.def("dequantize", &run_dequantize, "accumulators"_a, "deq_scale"_a, nb::kw_only(),
             "bias"_a = nb::none(), "numerics"_a = "documented", "threads"_a = nb::none(),
             "kernels"_a = nb::none(), R"(
The second half of `linear_sparse`: scales int32 [..., n] and rounds it to float16.

Pass `bias` only if the accumulators do not hold it yet.)");
}

}  // namespace linsparse::python
