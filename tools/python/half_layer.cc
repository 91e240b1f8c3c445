// `HalfLayer`, and its reference.
#include "linsparse/half_layer.h"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include "linsparse/reference.h"
#include "python/bindings.h"
#include "python/operands.h"
#include "python/results.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

/// A float16 `[n]` bias, or None.
struct HalfBiasArgument {
  explicit HalfBiasArgument(nb::handle bias) {
    if (bias.is_none()) return;
    values = array.emplace("bias", bias).flat<Half>();
    column_count("bias", array->shape());
  }

  std::optional<Array> array;
  Span<const Half> values;
};

/// A new array like x, `[..., k]`, with n for k.
template <class Multiply>
nb::object half_product(nb::handle x, Index n, const Multiply& multiply) {
  Array input("x", x);
  const HalfView rows = input.rows<Half>();
  Shape shape = input.shape();
  if (shape.empty()) input.refuse(Status::invalid_tensor_dim, "expected shape [..., k], found []");
  shape.back() = detail::checked_cols("output", rows.rows(), n);
  return filled<Half>(shape, input.framework(), [&](auto output) { multiply(rows, output); });
}

void prepare(HalfLayer* self, const PyBytes& weight, const PyBytes& index, const PyInt& n,
             const PyInt& k, const PyArray& bias, const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const HalfBiasArgument biases(bias);
  const Index rows = to_index("n", n);
  const CompressedView view =
      compressed.view(rows, 2 * detail::checked_cols("weight", rows, to_index("k", k)));
  new (self) HalfLayer(without_gil([&] { return HalfLayer(view, biases.values, options); }));
}

HalfLayer from_dense(const PyArray& dense, const PyArray& bias, const PyInt& threads,
                     const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  Array weight("dense", dense);
  const HalfView view = weight.matrix<Half>();
  const HalfBiasArgument biases(bias);
  return without_gil([&] { return HalfLayer::from_dense(view, biases.values, options); });
}

PyArrayT run_layer(const HalfLayer& layer, const PyArrayT& x, const PyInt& threads,
                   const PyBool& check_finite) {
  const int most = to_threads(threads);
  const bool must_be_finite = to_bool("check_finite", check_finite);
  return half_product(x, layer.n(), [&](HalfView rows, MatrixView<Half> output) {
    if (!layer.run(rows, output, most) && must_be_finite) {
      throw Error(Status::invalid_param, "the output holds infinity or NaN");
    }
  });
}

PyArrayT read_rows(const HalfLayer& layer, const PyArrayT& indices) {
  Array input("indices", indices);
  const Span<const std::int64_t> values = input.flat<std::int64_t>();
  const std::vector<Index> rows(values.begin(), values.end());
  detail::checked_cols("output", values.size(), layer.k());
  Shape shape = input.shape();
  shape.push_back(layer.k());
  return filled<Half>(shape, input.framework(),
                      [&](auto output) { layer.read_rows(rows, output); });
}

PyNumpyArray read_weight(const HalfLayer& layer) {
  return filled<Half>({layer.n(), layer.k()}, Framework::numpy,
                      [&](auto dense) { layer.read_weight(dense); });
}

PyArrayT run_reference(const PyArrayT& x, const PyArray& dense, const PyArray& bias,
                       const PyInt& threads) {
  const int most = to_threads(threads);
  Array weight("dense", dense);
  const HalfView view = weight.matrix<Half>();
  const HalfBiasArgument biases(bias);
  return half_product(x, view.rows(), [&](HalfView rows, MatrixView<Half> output) {
    reference::half_linear(rows, view, biases.values, output, most);
  });
}

}  // namespace

void bind_half_layer(nb::module_& module) {
  nb::class_<HalfLayer>(module, "HalfLayer", R"(
A float16 linear layer: `layer(x)` is x @ weight.T + bias.

Each output adds its products in float32, in the order of k, then adds the bias, and is rounded to
float16 once. So its bits do not depend on the CPU, the threads or the other rows of x. A card's
order of summation is unknown, and its results may differ.

The layer copies its arguments and never changes, so any number of threads may call it at once.)")
      .def("__init__", &prepare, "weight"_a, "index"_a, "n"_a, "k"_a, "bias"_a = nb::none(),
           nb::kw_only(), "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
A layer from a W16A16SC weight: the bytes of a float16 [n, k] matrix, compressed as int8 [n, 2k].

`k` counts float16 values, so it is half of the checkpoint's `info[2]`. `bias` is float16 [n].)")
      .def_static("from_dense", &from_dense, "dense"_a, "bias"_a = nb::none(), nb::kw_only(),
                  "threads"_a = nb::none(), "kernels"_a = nb::none(),
                  "A layer from an uncompressed float16 [n, k] weight.")
      .def("__call__", &run_layer, "x"_a, "threads"_a = nb::none(), nb::kw_only(),
           "check_finite"_a = false, R"(
The float16 [..., n] output for a float16 [..., k] x.

`threads` replaces the layer's for this call. With `check_finite`, an output that holds infinity or
NaN raises an error.)")
      .def("rows", &read_rows, "indices"_a,
           "The weight's rows at these int64 indices, as [..., k]: an embedding lookup.")
      .def("weight", &read_weight, "A copy of the uncompressed float16 [n, k] weight.")
      .def_prop_ro("n", &HalfLayer::n, "The output's columns.")
      .def_prop_ro("k", &HalfLayer::k, "x's columns.")
      .def_prop_ro("nbytes", &HalfLayer::size_in_bytes,
                   "The memory that the prepared weight takes.")
      .def("__repr__", [](const HalfLayer& self) {
        return fmt::format("<linsparse.HalfLayer n={} k={}>", self.n(), self.k());
      });

  module.def("reference_half_linear", &run_reference, "x"_a, "dense"_a, "bias"_a = nb::none(),
             nb::kw_only(), "threads"_a = nb::none(),
             "What `HalfLayer.from_dense(dense, bias)` gives for x, through slow, plain code.");
}

}  // namespace linsparse::python
