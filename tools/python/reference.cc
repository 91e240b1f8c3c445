// The dense reference, which linsparse/reference.py exports.
#include "linsparse/reference.h"

#include "python/bindings.h"
#include "python/operands.h"
#include "python/results.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

PyArrayT run_linear(const PyArrayT& x, const PyArray& dense, const PyArray& bias,
                    const PyArray& deq_scale, const PyNumerics& numerics, const PyInt& threads) {
  const Options options = to_options(threads, nb::none(), to_numerics(numerics));
  Array input("x", x);
  const DenseArgument weight(dense);
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  return product<Half>(input, weight.view.rows(), /*strict=*/false, [&](auto rows, auto output) {
    reference::linear(rows, weight.view, columns.bias.values, columns.deq_scale, output,
                      options.numerics, options.threads);
  });
}

PyArrayT run_accumulate(const PyArrayT& x, const PyArray& dense, const PyArray& bias,
                        const PyNumerics& numerics, const PyInt& threads) {
  const Options options = to_options(threads, nb::none(), to_numerics(numerics));
  Array input("x", x);
  const DenseArgument weight(dense);
  const BiasArgument biases(bias);
  return product<std::int32_t>(input, weight.view.rows(), /*strict=*/false,
                               [&](auto rows, auto sums) {
                                 reference::accumulate(rows, weight.view, biases.values, sums,
                                                       options.numerics, options.threads);
                               });
}

PyArrayT run_decompress(const PyBytesT& weight, const PyBytes& index, const PyInt& n,
                        const PyInt& k, const PyInt& threads) {
  const int most = to_threads(threads);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const CompressedView view = compressed.checked_view(n, k);
  return filled<std::int8_t>({view.n, view.k}, compressed.weight.framework(),
                             [&](auto dense) { reference::decompress(view, dense, most); });
}

PyArrayT run_quantize(const PyArrayT& x, const PyInputScale& input_scale,
                      const PyInputOffset& input_offset, const PyStr& runtime) {
  const Quantization quantization = to_quantization(input_scale, input_offset, runtime);
  return elementwise<std::int8_t, Half>({"x", x}, [&](HalfView rows, auto output) {
    reference::quantize(rows, quantization, output);
  });
}

}  // namespace

void bind_reference(nb::module_& module) {
  module.def("reference_linear", &run_linear, "x"_a, "dense"_a, "bias"_a.none(), "deq_scale"_a,
             nb::kw_only(), "numerics"_a = "documented", "threads"_a = nb::none(),
             "`linear_sparse` on an uncompressed int8 [n, k] weight, through slow, plain code.");
  module.def("reference_accumulate", &run_accumulate, "x"_a, "dense"_a, "bias"_a = nb::none(),
             nb::kw_only(), "numerics"_a = "documented", "threads"_a = nb::none(),
             "x @ dense.T + bias, brought into int32 as the model says.");
  module.def("reference_decompress", &run_decompress, "weight"_a, "index"_a, "n"_a, "k"_a,
             nb::kw_only(), "threads"_a = nb::none(),
             "`decompress`, through a plain decoder that shares nothing with the fast ones.");
  module.def("reference_quantize", &run_quantize, "x"_a, "input_scale"_a,
             "input_offset"_a = nb::none(), "runtime"_a = "vllm",
             "`quantize`, through slow, plain code.");
}

}  // namespace linsparse::python
