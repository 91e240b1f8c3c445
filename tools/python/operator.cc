// The operator: in one call, and in stages.
#include <fmt/format.h>

#include "api/atb_checks.h"
#include "linsparse/linear_sparse.h"
#include "linsparse/stages.h"
#include "python/bindings.h"
#include "python/operands.h"
#include "python/results.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

nb::object run_once(Array x, const CompressedArgument& compressed, const ColumnsArgument& columns,
                    const Options& options) {
  const Index n = columns.n();
  return product<Half>(x, n, options.strict, [&](Int8View rows, MatrixView<Half> output) {
    linear_sparse(rows, compressed.view(n, rows.cols()), columns.bias.values, columns.deq_scale,
                  output, options);
  });
}

PyArrayT run_in_atb_order(const PyArrayT& x, const PyBytes& weight, const PyArray& bias,
                          const PyArray& deq_scale, const PyBytes& index,
                          const PyNumerics& numerics, const PyBool& strict, const PyInt& threads,
                          const PyStr& kernels) {
  const Options options = to_options(threads, kernels, numerics, strict);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  return run_once({"x", x}, compressed, columns, options);
}

void check_as_torch_npu(const CompressedArgument& compressed, const ColumnsArgument& columns) {
  for (const Array* bytes : {&compressed.weight, &compressed.index}) {
    if (!bytes->holds<std::int8_t>()) bytes->refuse_dtype("int8 under strict");
  }
  if (!columns.scale_array.holds<std::uint64_t>()) {
    columns.scale_array.refuse_dtype("uint64 under strict", "; convert it with .to(torch.uint64)");
  }
  columns.bias.array->check_shape({1, columns.n()});
  columns.scale_array.check_shape({1, columns.deq_scale.size()});
}

/// A card needs the scales padded to a multiple of 16, and does not read the padding.
void drop_scale_padding(ColumnsArgument& columns) {
  const Index count = columns.deq_scale.size();
  check_scale_count("scale", count);
  const Index n = columns.n();
  if (count > n && count - n < kScaleCountUnit) {
    columns.deq_scale = {columns.scale_array.words().data(), n};
  }
}

PyArrayT run_in_torch_npu_order(const PyArrayT& x1, const PyBytes& x2,
                                const PyBytes& compress_index, const PyArray& bias,
                                const PyArray& scale, const PyArray& offset_w,
                                const PyInt& offset_x, const PyNumerics& numerics,
                                const PyBool& strict, const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels, numerics, strict);
  if (!offset_w.is_none()) refuse_type("offsetW", "None, as the operator has no offsets", offset_w);
  if (const Index offset = offset_x.is_none() ? 0 : to_index("offsetX", offset_x); offset != 0) {
    throw Error(Status::invalid_param,
                fmt::format("offsetX: expected None or 0, found {}", offset));
  }
  const CompressedArgument compressed({"x2", x2}, {"compress_index", compress_index});
  ColumnsArgument columns(bias, {"scale", scale});
  if (options.strict) check_as_torch_npu(compressed, columns);
  drop_scale_padding(columns);
  return run_once({"x1", x1}, compressed, columns, options);
}

PyArrayT run_accumulate(const PyArrayT& x, const PyBytes& weight, const PyArray& bias,
                        const PyBytes& index, const PyNumerics& numerics, const PyInt& threads,
                        const PyStr& kernels) {
  const Options options = to_options(threads, kernels, to_numerics(numerics));
  Array input("x", x);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const BiasArgument biases(bias);
  const Index n = biases.values.size();
  return product<std::int32_t>(input, n, /*strict=*/false, [&](Int8View rows, auto sums) {
    accumulate(rows, compressed.view(n, rows.cols()), biases.values, sums, options);
  });
}

PyArrayT run_dequantize(const PyArrayT& accumulators, const PyArray& deq_scale, const PyArray& bias,
                        const PyNumerics& numerics, const PyInt& threads, const PyStr& kernels) {
  const Options options = to_options(threads, kernels, to_numerics(numerics));
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  return elementwise<Half, std::int32_t>(
      {"accumulators", accumulators}, [&](auto sums, auto output) {
        dequantize(sums, columns.bias.values, columns.deq_scale, output, options);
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
    numerics: A `Numerics`, or its text form, such as 'documented' or 'ieee,scale_bits=19'.
    strict: Refuse shapes that the vendor's manual does not promise.
    threads: The most threads to use. The default is `default_threads()`.
    kernels: One of `available_kernels()`. The default is LINSPARSE_KERNELS, or else the best.

Returns:
    float16, in x's shape with n for k. It is a torch tensor if x is one.

Raises:
    Error: For a wrong type, shape or option, a refused scale, or corrupt bytes.)");

  module.def("npu_matmul_compress_dequant", &run_in_torch_npu_order, "x1"_a, "x2"_a,
             "compress_index"_a, "bias"_a, "scale"_a, nb::kw_only(), "offsetW"_a = nb::none(),
             "offsetX"_a = nb::none(), "numerics"_a = "documented", "strict"_a = false,
             "threads"_a = nb::none(), "kernels"_a = nb::none(), R"(
`linear_sparse` with torch_npu's order and names: x1 is x, and x2 the weight.

As there, `offsetW` must be None, and `offsetX` None or 0. The scale's length must be a multiple of
16, because a card returns zeros otherwise: for another n, pad it, or call `linear_sparse`.

Beside shapes outside the manual's limits, `strict` refuses what torch_npu does: x1 of rank 3, bytes
that are not int8, a scale that is not uint64, and a bias or a scale that is not [1, n].)");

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
