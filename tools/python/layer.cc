// `Layer`, and the quantising of its input.
#include "linsparse/layer.h"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "python/bindings.h"
#include "python/operands.h"
#include "python/results.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

/// What `make()` returns, taking float16 too if `input_scale` is given.
template <class Make>
Layer with_input(nb::handle input_scale, nb::handle input_offset, nb::handle runtime,
                 const Make& make) {
  if (!input_scale.is_none()) {
    const Quantization quantization = to_quantization(input_scale, input_offset, runtime);
    return without_gil([&] { return make().with_input(quantization); });
  }
  if (!input_offset.is_none()) throw Error(Status::invalid_param, "input_offset needs input_scale");
  parse_runtime(to_text("runtime", runtime));
  return without_gil(make);
}

void prepare(Layer* self, const PyBytes& weight, const PyArray& bias, const PyArray& deq_scale,
             const PyBytes& index, const PyInt& k, const PyInputScale& input_scale,
             const PyInputOffset& input_offset, const PyStr& runtime, const PyNumerics& numerics,
             const PyBool& strict, const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels, numerics, strict);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  const CompressedView view = compressed.view(columns.n(), to_index("k", k));
  new (self) Layer(with_input(input_scale, input_offset, runtime, [&] {
    return Layer(view, columns.bias.values, columns.deq_scale, options);
  }));
}

Layer from_dense(const PyArray& dense, const PyArray& bias, const PyArray& deq_scale,
                 const PyInputScale& input_scale, const PyInputOffset& input_offset,
                 const PyStr& runtime, const PyNumerics& numerics, const PyBool& strict,
                 const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels, numerics, strict);
  const DenseArgument weight(dense);
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  return with_input(input_scale, input_offset, runtime, [&] {
    return Layer::from_dense(weight.view, columns.bias.values, columns.deq_scale, options);
  });
}

PyArrayT run_layer(const Layer& layer, const PyArrayT& x, const PyInt& threads) {
  const int most = to_threads(threads);
  Array input("x", x);
  const auto run = [&](auto rows, MatrixView<Half> output) { layer.run(rows, output, most); };
  if (input.holds<Half>()) return product<Half, Half>(input, layer.n(), layer.strict(), run);
  if (layer.input() != nullptr && !input.holds<std::int8_t>())
    input.refuse_dtype("int8 or float16");
  return product<Half>(input, layer.n(), layer.strict(), run);
}

PyNumpyArray read_weight(const Layer& layer) {
  return filled<std::int8_t>({layer.n(), layer.k()}, Framework::numpy,
                             [&](auto dense) { layer.read_weight(dense); });
}

PyArrayT run_quantize(const PyArrayT& x, const PyInputScale& input_scale,
                      const PyInputOffset& input_offset, const PyStr& runtime, const PyInt& threads,
                      const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const Quantization quantization = to_quantization(input_scale, input_offset, runtime);
  return elementwise<std::int8_t, Half>(
      {"x", x}, [&](HalfView rows, auto output) { quantize(rows, quantization, output, options); });
}

/// Calls `bind` with `arguments`, and the keywords that both ways of making a layer take.
template <class Bind, class... Arguments>
void with_keywords(const Bind& bind, const Arguments&... arguments) {
  bind(arguments..., nb::kw_only(), "input_scale"_a = nb::none(), "input_offset"_a = nb::none(),
       "runtime"_a = "vllm", "numerics"_a = "documented", "strict"_a = false,
       "threads"_a = nb::none(), "kernels"_a = nb::none());
}

}  // namespace

void bind_layer(nb::module_& module) {
  nb::class_<Layer> layer(module, "Layer", R"(
A weight that is checked and decoded once, and then run many times: `layer(x)`.

The layer copies its arguments and never changes, so any number of threads may call it at once.)");
  with_keywords(
      [&](const auto&... all) {
        layer.def("__init__", &prepare, all..., R"(
The arguments of `linear_sparse`, with k in place of x.

Given `input_scale`, the layer also takes float16 x, which it first quantises as `quantize` does.)");
      },
      "weight"_a, "bias"_a.none(), "deq_scale"_a, "index"_a, "k"_a);
  with_keywords(
      [&](const auto&... all) {
        layer.def_static("from_dense", &from_dense, all...,
                         "A layer from an uncompressed int8 [n, k] weight, as W8A8S and W8A8 "
                         "checkpoints hold it.");
      },
      "dense"_a, "bias"_a.none(), "deq_scale"_a);
  layer
      .def("__call__", &run_layer, "x"_a, "threads"_a = nb::none(), R"(
The bits that `linear_sparse` gives for x, which is [m, k] or [b, m, k].

x is int8, or float16 if the layer has an `input_scale`. `threads` replaces the layer's for this call.)")
      .def("weight", &read_weight, "A copy of the uncompressed int8 [n, k] weight.")
      .def_prop_ro("n", &Layer::n, "The output's columns.")
      .def_prop_ro("k", &Layer::k, "x's columns.")
      .def_prop_ro("nbytes", &Layer::size_in_bytes, "The memory that the prepared weight takes.")
      .def_prop_ro(
          "runtime",
          [](const Layer& self) {
            return self.input() ? std::optional(name(self.input()->runtime)) : std::nullopt;
          },
          "Whose formula quantises float16 x: 'vllm' or 'mindie'. None if the layer takes only "
          "int8.")
      .def("__repr__", [](const Layer& self) {
        return fmt::format("<linsparse.Layer n={} k={}>", self.n(), self.k());
      });

  module.def("quantize", &run_quantize, "x"_a, "input_scale"_a, "input_offset"_a = nb::none(),
             "runtime"_a = "vllm", nb::kw_only(), "threads"_a = nb::none(),
             "kernels"_a = nb::none(), R"(
float16 activations as int8: round(x / input_scale + input_offset), saturated.

Args:
    x: float16, [..., k]. NaN is refused.
    input_scale: Floats, one or k, which are rounded to float16 as the runtimes round them.
    input_offset: Whole numbers as int8 or floats, one or k; or an int; or None for 0.
    runtime: Whose roundings to follow: 'vllm' or 'mindie'.)");
}

}  // namespace linsparse::python
