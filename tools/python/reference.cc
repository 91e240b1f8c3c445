// The dense reference, which linsparse/reference.py exports.
#include "linsparse/reference.h"

#include "python/bindings.h"
#include "python/results.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

PyArrayT run_linear(const PyArrayT& x, const PyArray& dense, const PyArray& bias,
                    const PyArray& deq_scale, const PyNumerics& numerics) {
  const Numerics parsed = to_numerics(numerics);
  Array input("x", x);
  Array dense_array("dense", dense);
  BiasArgument bias_array(bias);
  Array scale_array("deq_scale", deq_scale);
  const Int8View weight = dense_array.matrix<std::int8_t>();
  const Bias biases = bias_array.values();
  const DeqScales scales = scale_array.deq_scales();
  return product<Half>(input, weight.rows(), /*strict=*/false, [&](Int8View rows, auto output) {
    reference::linear(rows, weight, biases, scales, output, parsed);
  });
}

PyArrayT run_accumulate(const PyArrayT& x, const PyArray& dense, const PyArray& bias,
                        const PyNumerics& numerics) {
  const Numerics parsed = to_numerics(numerics);
  Array input("x", x);
  Array dense_array("dense", dense);
  BiasArgument bias_array(bias);
  const Int8View weight = dense_array.matrix<std::int8_t>();
  const Bias biases = bias_array.values();
  return product<std::int32_t>(
      input, weight.rows(), /*strict=*/false,
      [&](Int8View rows, auto sums) { reference::accumulate(rows, weight, biases, sums, parsed); });
}

PyArrayT run_decompress(const PyBytesT& weight, const PyBytes& index, const PyInt& n,
                        const PyInt& k) {
  const CompressedArgument compressed(weight, index, n, k);
  return filled<std::int8_t>({compressed.view.n, compressed.view.k}, compressed.weight.framework(),
                             [&](auto dense) { reference::decompress(compressed.view, dense); });
}

}  // namespace

void bind_reference(nb::module_& module) {
  module.def("reference_linear", &run_linear, "x"_a, "dense"_a, "bias"_a.none(), "deq_scale"_a,
             nb::kw_only(), "numerics"_a = "documented",
             "`linear_sparse` on an uncompressed int8 [n, k] weight, through slow, plain code.");
  module.def("reference_accumulate", &run_accumulate, "x"_a, "dense"_a, "bias"_a = nb::none(),
             nb::kw_only(), "numerics"_a = "documented",
             "x @ dense.T + bias, brought into int32 as the model says.");
  module.def("reference_decompress", &run_decompress, "weight"_a, "index"_a, "n"_a, "k"_a,
             "`decompress`, through a plain decoder that shares nothing with the fast ones.");
}

}  // namespace linsparse::python
