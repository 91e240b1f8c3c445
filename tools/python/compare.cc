// linsparse.testing: comparing outputs, and finding the numerics behind them.
#include "linsparse/compare.h"

#include "linsparse/identify.h"
#include "python/arguments.h"
#include "python/bindings.h"
#include "python/operands.h"
#include "python/reports.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

template <class T>
Comparison compare_as(Array actual, Array& expected, const Tolerance& tolerance) {
  const MatrixView<const T> expected_rows = expected.rows<T>();
  const MatrixView<const T> actual_rows = actual.rows<T>(expected.shape());
  Comparison comparison =
      without_gil([&] { return compare(actual_rows, expected_rows, tolerance); });
  comparison.shape = expected.shape();
  return comparison;
}

Comparison compare_arrays(const PyArray& actual, const PyArray& expected, const PyStr& tolerance) {
  Array golden("expected", expected);
  const auto compare_typed = golden.holds<Half>()           ? compare_as<Half>
                             : golden.holds<std::int8_t>()  ? compare_as<std::int8_t>
                             : golden.holds<std::int32_t>() ? compare_as<std::int32_t>
                                                            : nullptr;
  if (compare_typed == nullptr) golden.refuse_dtype("float16, int8 or int32");
  return compare_typed({"actual", actual}, golden, to_tolerance(tolerance));
}

/// `operands` are those that come before the bias.
template <class... Operands>
Verdict identify_output(const ColumnsArgument& columns, nb::handle actual, const Shape& shape,
                        nb::handle threads, const Operands&... operands) {
  const Options options = to_options(threads, nb::none());
  Array actual_array("actual", actual);
  const HalfView output = actual_array.rows<Half>(shape);
  return without_gil([&] {
    return identify(operands..., columns.bias.values, columns.deq_scale, output, options);
  });
}

Verdict identify_compressed(const PyArray& x, const PyBytes& weight, const PyArray& bias,
                            const PyArray& deq_scale, const PyBytes& index, const PyArray& actual,
                            const PyInt& threads) {
  Array input("x", x);
  const Int8View rows = input.rows<std::int8_t>();
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  return identify_output(columns, actual, output_shape(input.shape(), columns.n()), threads, rows,
                         compressed.view(columns.n(), rows.cols()));
}

Verdict identify_dense(const PyArray& x, const PyArray& dense, const PyArray& bias,
                       const PyArray& deq_scale, const PyArray& actual, const PyInt& threads) {
  Array input("x", x);
  const Int8View rows = input.rows<std::int8_t>();
  const DenseArgument weight(dense);
  return identify_output({bias, {"deq_scale", deq_scale}}, actual,
                         output_shape(input.shape(), weight.view.rows()), threads, rows,
                         weight.view);
}

Verdict identify_sums(const PyArray& sums, const PyArray& bias, const PyArray& deq_scale,
                      const PyArray& actual, const PyInt& threads) {
  Array input("sums", sums);
  const Int32View rows = input.rows<std::int32_t>();
  return identify_output({bias, {"deq_scale", deq_scale}}, actual, input.shape(), threads, rows);
}

}  // namespace

void bind_compare(nb::module_& module) {
  module.def("compare", &compare_arrays, "actual"_a, "expected"_a, nb::kw_only(),
             "tolerance"_a = "exact", R"(
Compares two arrays of one shape and type: float16, int8 or int32.

`tolerance` is 'exact', 'ulp:N', 'atb' or 'atb-old'. If the arrays would agree with one of them
transposed or in NZ layout, the result's `other_layout` says so.)");
  module.def("identify", &identify_compressed, "x"_a, "weight"_a, "bias"_a.none(), "deq_scale"_a,
             "index"_a, "actual"_a, nb::kw_only(), "threads"_a = nb::none(),
             "Which numerics make `linear_sparse` give `actual` for these inputs.");
  module.def("identify", &identify_dense, "x"_a, "dense"_a, "bias"_a.none(), "deq_scale"_a,
             "actual"_a, nb::kw_only(), "threads"_a = nb::none(),
             "The same for an uncompressed int8 [n, k] weight.");
  module.def("identify", &identify_sums, "sums"_a, "bias"_a.none(), "deq_scale"_a, "actual"_a,
             nb::kw_only(), "threads"_a = nb::none(),
             "The same from the int32 sums x @ W.T. If they include the bias, pass None for it.");
}

}  // namespace linsparse::python
