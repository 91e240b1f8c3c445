// linsparse.testing: making cases, and judging outputs in memory and in folders.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.h"
#include "python/operands.h"
#include "python/paths.h"
#include "python/results.h"
#include "replay/case_folders.h"
#include "replay/replay.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

Tolerance to_tolerance(nb::handle tolerance) {
  return parse_tolerance(to_text("tolerance", tolerance));
}

HalfView output_rows(Array& actual, const Shape& shape) {
  const HalfView rows = actual.rows<Half>();
  if (actual.shape() != shape) {
    actual.refuse(
        Status::invalid_tensor_dim,
        fmt::format("expected shape {}, found {}", to_string(shape), to_string(actual.shape())));
  }
  return rows;
}

Comparison compare_arrays(const PyArray& actual, const PyArray& expected, const PyStr& tolerance,
                          const PyInt& threads) {
  const Tolerance allowed = to_tolerance(tolerance);
  const Options options = to_options(threads, nb::none());
  Array actual_array("actual", actual);
  Array expected_array("expected", expected);
  const HalfView expected_rows = expected_array.rows<Half>();
  const HalfView actual_rows = output_rows(actual_array, expected_array.shape());
  Comparison comparison =
      without_gil([&] { return compare(actual_rows, expected_rows, allowed, options); });
  comparison.shape = expected_array.shape();
  return comparison;
}

Verdict identify_arrays(const PyArray& x, const PyBytes& weight, const PyArray& bias,
                        const PyArray& deq_scale, const PyBytes& index, const PyArray& actual,
                        const PyInt& threads) {
  const Options options = to_options(threads, nb::none());
  Array x_array("x", x);
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  Array actual_array("actual", actual);
  const Int8View rows = x_array.rows<std::int8_t>();
  const CompressedView view = compressed.view(columns.n(), rows.cols());
  const HalfView output = output_rows(actual_array, output_shape(x_array.shape(), view.n));
  return without_gil([&] {
    return identify(rows, view, columns.bias.values, columns.deq_scale, output, options);
  });
}

PyNumpyArray expected_output(const Case& inputs, const PyNumerics& numerics) {
  const Numerics chosen = to_numerics(numerics);
  return filled<Half>(output_shape(inputs.x_shape, inputs.n), Framework::numpy,
                      [&](MatrixView<Half> output) { inputs.fill_expected(output, chosen); });
}

Finding check_case(const Case& inputs, const PyArray& actual, const PyNumerics& numerics,
                   const PyStr& tolerance) {
  const Tolerance allowed = to_tolerance(tolerance);
  const Options options = to_options(nb::none(), nb::none(), to_numerics(numerics));
  Array actual_array("actual", actual);
  const HalfView output = output_rows(actual_array, output_shape(inputs.x_shape, inputs.n));
  return without_gil([&] { return check(inputs, output, allowed, options); });
}

/// A view and not a copy, so that `case.x.ctypes.data` stays valid as long as the case does.
template <class T>
PyNumpyArray member_array(Case& inputs, std::vector<T>& values, const Shape& shape) {
  return wrap(values.data(), nb::find(inputs), kDType<T>, shape, Framework::numpy);
}

template <auto Member>
PyNumpyArray flat_member(Case& inputs) {
  return member_array(inputs, inputs.*Member, {static_cast<Index>((inputs.*Member).size())});
}

template <files::Results (*Judge)(const files::Path&, const Tolerance&, const Options&)>
files::Results judge_folder(const PyPath& folder, const PyNumerics& numerics,
                            const PyStr& tolerance, const PyInt& threads) {
  const Tolerance allowed = to_tolerance(tolerance);
  const Options options = to_options(threads, nb::none(), to_numerics(numerics));
  const files::Path path = to_path("folder", folder);
  return without_gil([&] { return Judge(path, allowed, options); });
}

void bind_case(nb::module_& module) {
  nb::class_<Case>(module, "Case", "The inputs of one call, as contiguous NumPy arrays.")
      .def_ro("name", &Case::name)
      .def_ro("covers", &Case::covers, "What it is there to catch.")
      .def_ro("m", &Case::m, "x's rows, in all.")
      .def_ro("n", &Case::n)
      .def_ro("k", &Case::k)
      .def_prop_ro(
          "x", [](Case& self) { return member_array(self, self.x, self.x_shape); },
          "int8, [m, k] or of rank 3.")
      .def_prop_ro("weight", &flat_member<&Case::weight>, "The compressed weight, as int8.")
      .def_prop_ro("index", &flat_member<&Case::index>, "Its compressIdx, as int8.")
      .def_prop_ro("bias", &flat_member<&Case::bias>, "int32, [n].")
      .def_prop_ro("deq_scale", &flat_member<&Case::deq_scale>, "uint64, [n].")
      .def_prop_ro(
          "dense",
          [](Case& self) {
            return member_array(self, self.dense, {self.n, self.k});
          },
          "The int8 [n, k] weight, for a backend without a decoder.")
      .def("expected", &expected_output, "numerics"_a = "documented",
           "The right output, from the dense reference.")
      .def("check", &check_case, "actual"_a, nb::kw_only(), "numerics"_a = "documented",
           "tolerance"_a = "exact", "Judges a backend's output.")
      .def("__repr__", [](const Case& self) {
        return fmt::format("<Case {}: x {}, n={}>", self.name, to_string(self.x_shape), self.n);
      });

  module.def(
      "case_names", [](const PyBool& strict) { return case_names(to_bool("strict", strict)); },
      nb::kw_only(), "strict"_a = false,
      "The suite. With `strict`, only the cases within the limits of the vendor's manual.");
  module.def("probe_names", &probe_names, "The few cases that tell all numerics apart.");
  module.def(
      "make_case",
      [](const PyStr& name, const PyInt& seed) {
        return make_case(to_text("name", name), to_seed(seed));
      },
      "name"_a, nb::kw_only(), "seed"_a = kDefaultSeed,
      "The suite's case of this name. It is the same on every platform.");
  module.def(
      "random_case",
      [](const PyInt& m, const PyInt& k, const PyInt& n, const PyStr& distribution,
         const PyStr& mode, const PyInt& seed) {
        const Shape x_shape{to_index("m", m), to_index("k", k)};
        const Index columns = to_index("n", n);
        const Distribution values = parse_distribution(to_text("distribution", distribution));
        const Mode coding = parse_mode(to_text("mode", mode));
        const std::uint64_t start = to_seed(seed);
        return without_gil([&] { return random_case(x_shape, columns, values, coding, start); });
      },
      nb::kw_only(), "m"_a, "k"_a, "n"_a, "distribution"_a = "bell", "mode"_a = "low",
      "seed"_a = kDefaultSeed,
      "A case of any shape, whose weight is 'lowbit', 'm6', 'bell', 'pruned', 'sparse' or 'uniform'.");
}

void bind_folders(nb::module_& module) {
  module.def(
      "write_cases",
      [](const PyPath& folder, const std::optional<std::vector<Case>>& cases, const PyBool& raw) {
        const files::Path path = to_path("folder", folder);
        const bool with_raw = to_bool("raw", raw);
        without_gil([&] {
          files::write_cases(path, cases ? *cases : files::make_cases(case_names(), kDefaultSeed),
                             with_raw);
        });
      },
      "folder"_a, "cases"_a = nb::none(), nb::kw_only(), "raw"_a = false,
      "Writes these cases, or the whole suite, into a new folder, like `linsparse cases`.");
  module.def(
      "write_probe",
      [](const PyPath& folder) {
        const files::Path path = to_path("folder", folder);
        without_gil([&] { files::write_probe(path); });
      },
      "folder"_a, "Writes the probe's cases and its script for a card, like `linsparse probe`.");
  module.def(
      "check_cases", &judge_folder<files::check_cases>, "folder"_a, nb::kw_only(),
      "numerics"_a = "documented", "tolerance"_a = "exact", "threads"_a = nb::none(),
      "Judges the actual.npy in each case, like `linsparse check`. See also `Results.verdict`.");
  module.def(
      "replay", &judge_folder<files::replay>, "folder"_a, nb::kw_only(),
      "numerics"_a = "documented", "tolerance"_a = "exact", "threads"_a = nb::none(),
      "Reruns an ATB dump's operations, like `linsparse replay`. See also `Results.verdict`.");
}

}  // namespace

void bind_cases(nb::module_& module) {
  module.def("compare", &compare_arrays, "actual"_a, "expected"_a, nb::kw_only(),
             "tolerance"_a = "exact", "threads"_a = nb::none(),
             "Compares float16 arrays of one shape under 'exact', 'ulp:N', 'atb' or 'atb-old'.");
  module.def("identify", &identify_arrays, "x"_a, "weight"_a, "bias"_a.none(), "deq_scale"_a,
             "index"_a, "actual"_a, nb::kw_only(), "threads"_a = nb::none(),
             "Which numerics make `linear_sparse` give `actual` for these inputs.");
  bind_case(module);
  bind_folders(module);
}

}  // namespace linsparse::python
