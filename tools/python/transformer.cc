// The operations of transformer/transformer.h, for linsparse.torch alone. They take torch tensors.
#include "transformer/transformer.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "python/bindings.h"
#include "python/results.h"
#include "transformer/decoder_layer.h"
#include "transformer/elementary.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;
using transformer::Heads;

/// A float16 array whose rows lie in one piece each. None gives no rows.
class Rows {
 public:
  Rows(std::string_view argument, nb::handle object) {
    if (object.is_none()) return;
    view = array.emplace(argument, object).rows<Half>();
    if (view.col_stride() != 1) view = {array->flat<Half>().data(), view.rows(), view.cols()};
  }

  Span<const Half> flat() const { return {view.data(), view.rows() == 1 ? view.cols() : 0}; }

  /// A new tensor of this shape, which `fill(MatrixView<Half>)` writes without the GIL.
  template <class Fill>
  nb::object result(const Fill& fill) const {
    return filled<Half>(array->shape(), Framework::torch, fill);
  }

  std::optional<Array> array;
  HalfView view;
};

/// A tensor of rank 4 whose last axis has no gaps. None gives no data.
template <class T, class Stored = std::remove_const_t<T>>
class HeadsArgument {
 public:
  HeadsArgument(std::string_view argument, nb::handle tensor) {
    if (tensor.is_none()) return;
    if (!is_tensor(tensor)) refuse_type(argument, "a tensor", tensor);
    memory_ = tensor_memory(tensor);
    if (memory_.ndim() != 4 || memory_.dtype() != dtype() ||
        memory_.device_type() != nb::device::cpu::value) {
      refuse_type(argument, "a CPU tensor of rank 4, in the model's type", tensor);
    }
    if (memory_.stride(3) != 1 && memory_.shape(3) > 1) {
      memory_ = tensor_memory(copy_tensor(tensor));
    }
    const std::int64_t* const shape = memory_.shape_ptr();
    const std::int64_t* const strides = memory_.stride_ptr();
    T* const data = static_cast<T*>(const_cast<void*>(memory_.data()));
    view = {data, shape[0], shape[1], shape[2], shape[3], strides[0], strides[1], strides[2]};
  }

  Heads<T> view;

 private:
  static nb::dlpack::dtype dtype() {
    if constexpr (std::is_same_v<Stored, bool>) return nb::dtype<bool>();
    return {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 8 * sizeof(T), 1};
  }

  nb::ndarray<nb::ro> memory_;
};

/// A new `[batch, tokens, heads · width]` tensor, which `fill(Heads<Half>)` writes.
template <class Fill>
nb::object merged_heads(const Heads<const Half>& like, const Fill& fill) {
  const Index row = like.heads * like.width;
  return filled<Half>({like.batch, like.tokens, row}, Framework::torch, [&](MatrixView<Half> y) {
    fill({y.data(), like.batch, like.heads, like.tokens, like.width, like.tokens * row, like.width,
          row});
  });
}

PyArrayT rms_norm(const PyArrayT& x, const PyArray& weight, const PyArray& bias, double epsilon,
                  const PyStr& runtime, const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const Rows input("x", x), weights("weight", weight), biases("bias", bias);
  const transformer::Norm norm{weights.flat(), biases.flat(), epsilon,
                               parse_runtime(to_text("runtime", runtime))};
  return input.result([&](auto y) { transformer::rms_norm(input.view, norm, y, options); });
}

template <transformer::Activation Kind>
PyArrayT activate(const PyArrayT& x, const PyArray& factors, const PyInt& threads,
                  const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const Rows input("x", x), times("factors", factors);
  return input.result(
      [&](auto y) { transformer::activate(Kind, input.view, times.view, y, options); });
}

PyArrayT rotate(const PyArrayT& x, Index heads, const PyArray& cosines, const PyArray& sines,
                const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const Rows input("x", x), cos("cosines", cosines), sin("sines", sines);
  return input.result(
      [&](auto y) { transformer::rotate(input.view, heads, cos.view, sin.view, y, options); });
}

PyArrayT attend(const PyArrayT& queries, const PyArray& keys, const PyArray& values,
                const PyArray& mask, bool causal, float scale, const PyInt& threads,
                const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const HeadsArgument<const Half> q("queries", queries), k("keys", keys), v("values", values);
  const HeadsArgument<const std::uint8_t, bool> visible("mask", mask);
  return merged_heads(q.view, [&](const Heads<Half>& y) {
    transformer::attend({q.view, k.view, v.view, visible.view, causal, scale}, y, options);
  });
}

PyArrayT run_delta_rule(const PyArrayT& queries, const PyArray& keys, const PyArray& values,
                        const PyArray& a, const PyArray& b, const PyArray& a_log,
                        const PyArray& dt_bias, const PyArray& state, const PyInt& threads,
                        const PyStr& kernels) {
  const Options options = to_options(threads, kernels);
  const HeadsArgument<const Half> q("queries", queries), k("keys", keys), v("values", values);
  const HeadsArgument<float> states("state", state);
  const Rows a_rows("a", a), b_rows("b", b);
  Array rates("A_log", a_log), biases("dt_bias", dt_bias);
  const transformer::DeltaRule rule{
      q.view, k.view, v.view, a_rows.view, b_rows.view, rates.flat<float>(), biases.flat<float>()};
  return merged_heads(v.view, [&](const Heads<Half>& y) {
    transformer::run_delta_rule(rule, states.view, y, options);
  });
}

/// Each is a `Layer` or a `HalfLayer`.
using Shards = std::vector<nb::object>;

transformer::Linear to_linear(const Shards& layers) {
  transformer::Linear linear;
  for (const nb::object& layer : layers) {
    if (nb::isinstance<Layer>(layer)) {
      linear.emplace_back(nb::cast<Layer>(layer));
    } else {
      linear.emplace_back(nb::cast<HalfLayer>(layer));
    }
  }
  return linear;
}

/// A norm's weight, bias, epsilon and runtime.
using NormArguments = std::tuple<PyArray, std::optional<PyArray>, double, PyStr>;

/// It keeps the norms' tensors, and reads them where they lie.
class DecoderLayer {
 public:
  /// Both lists are in the order of `transformer::DecoderLayer`'s members.
  DecoderLayer(const std::vector<Shards>& linears, const std::vector<NormArguments>& norms,
               float attention_scale) {
    const auto norm = [&](std::size_t i) -> transformer::Norm {
      const auto& [weight, bias, epsilon, runtime] = norms.at(i);
      return {tensors_.emplace_back("weight", weight).flat(),
              bias ? tensors_.emplace_back("bias", *bias).flat() : Span<const Half>(), epsilon,
              parse_runtime(to_text("runtime", runtime))};
    };
    const auto optional_norm = [&](std::size_t i) {
      return i < norms.size() ? std::optional(norm(i)) : std::nullopt;
    };
    layer_ = {to_linear(linears.at(0)),
              to_linear(linears.at(1)),
              to_linear(linears.at(2)),
              to_linear(linears.at(3)),
              to_linear(linears.at(4)),
              to_linear(linears.at(5)),
              to_linear(linears.at(6)),
              norm(0),
              norm(1),
              optional_norm(2),
              optional_norm(3),
              attention_scale};
  }
  DecoderLayer(const DecoderLayer&) = delete;
  DecoderLayer& operator=(const DecoderLayer&) = delete;

  std::optional<PyArrayT> run(const PyArrayT& x, const PyArray& cosines, const PyArray& sines,
                              const PyArray& keys, const PyArray& values, const PyArray& mask,
                              const PyInt& threads, const PyStr& kernels) const {
    const Options options = to_options(threads, kernels);
    const Rows input("x", x), cos("cosines", cosines), sin("sines", sines);
    const HeadsArgument<Half> k("keys", keys), v("values", values);
    const HeadsArgument<const std::uint8_t, bool> visible("mask", mask);
    const transformer::Context context{cos.view, sin.view, k.view, v.view, visible.view};
    bool is_finite = false;
    PyArrayT output =
        input.result([&](auto y) { is_finite = layer_.run(input.view, context, y, options); });
    return is_finite ? std::optional(std::move(output)) : std::nullopt;
  }

 private:
  std::deque<Rows> tensors_;
  transformer::DecoderLayer layer_;
};

template <double (*Function)(double)>
PyArrayT of_each(const PyArrayT& angles) {
  return elementwise<float, float>({"angles", angles}, [](auto x, auto y) {
    for (Index row = 0; row < x.rows(); ++row) {
      for (Index col = 0; col < x.cols(); ++col) y(row, col) = Function(x(row, col));
    }
  });
}

}  // namespace

void bind_transformer(nb::module_& module) {
  const auto def = [&](const char* name, auto function, const auto&... arguments) {
    module.def(name, function, arguments..., "threads"_a, "kernels"_a.none());
  };
  def("rms_norm", &rms_norm, "x"_a, "weight"_a, "bias"_a.none(), "epsilon"_a, "runtime"_a);
  def("silu", &activate<transformer::Activation::silu>, "x"_a, "factors"_a.none());
  def("sigmoid", &activate<transformer::Activation::sigmoid>, "x"_a, "factors"_a.none());
  def("rotate", &rotate, "x"_a, "heads"_a, "cosines"_a, "sines"_a);
  def("attend", &attend, "queries"_a, "keys"_a, "values"_a, "mask"_a.none(), "causal"_a, "scale"_a);
  def("run_delta_rule", &run_delta_rule, "queries"_a, "keys"_a, "values"_a, "a"_a, "b"_a, "a_log"_a,
      "dt_bias"_a, "state"_a);
  nb::class_<DecoderLayer>(module, "DecoderLayer")
      .def(nb::init<const std::vector<Shards>&, const std::vector<NormArguments>&, float>(),
           "linears"_a, "norms"_a, "attention_scale"_a)
      .def("run", &DecoderLayer::run, "x"_a, "cosines"_a, "sines"_a, "keys"_a, "values"_a,
           "mask"_a.none(), "threads"_a, "kernels"_a.none());
  module.def("sine", &of_each<transformer::sine>, "angles"_a);
  module.def("cosine", &of_each<transformer::cosine>, "angles"_a);
  module.def(
      "is_finite", [](const PyArray& x) { return transformer::is_finite(Rows("x", x).view); },
      "x"_a);
}

}  // namespace linsparse::python
