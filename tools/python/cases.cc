// linsparse.testing: making cases, and judging a backend on them.
#include "python/cases.h"

#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "linsparse/blocks.h"
#include "python/bindings.h"
#include "python/operands.h"
#include "python/reports.h"
#include "python/results.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;

void construct(LentCase* self, const PyStr& name, const PyArray& x, const PyBytes& weight,
               const PyArray& bias, const PyArray& deq_scale, const PyBytes& index) {
  Array x_array("x", x);
  const Span<const std::int8_t> values = x_array.flat<std::int8_t>();
  const CompressedArgument compressed({"weight", weight}, {"index", index});
  const ColumnsArgument columns(bias, {"deq_scale", deq_scale});
  const Span<const std::int32_t> biases = columns.bias.values;
  Case made;
  made.name = to_text("name", name);
  made.x_shape = x_array.shape();
  made.n = output_shape(made.x_shape, columns.n()).back();
  made.k = made.x_shape.back();
  made.m = values.size() / made.k;
  made.encoder_exact = false;
  if (columns.deq_scale.size() != 1 && columns.deq_scale.size() != made.n) {
    columns.scale_array.refuse(
        Status::invalid_tensor_dim,
        fmt::format("expected n = {} words or one, found {}", made.n, columns.deq_scale.size()));
  }
  new (self) LentCase(without_gil([&] {
    made.x.assign(values.begin(), values.end());
    made.weight.assign(compressed.weight_bytes.begin(), compressed.weight_bytes.end());
    made.index.assign(compressed.index_bytes.begin(), compressed.index_bytes.end());
    made.bias.assign(biases.begin(), biases.end());
    made.bias.resize(made.n);
    for (Index col = 0; col < made.n; ++col) made.deq_scale.push_back(columns.deq_scale[col]);
    check_index(made.compressed());
    made.dense.resize(made.n * made.k);
    reference::decompress(made.compressed(), {made.dense.data(), made.n, made.k});
    return LentCase(std::move(made));
  }));
}

PyNumpyArray expected_output(const LentCase& self, const PyNumerics& numerics) {
  const Case& inputs = self.original;
  const Numerics chosen = to_numerics(numerics);
  return filled<Half>(output_shape(inputs.x_shape, inputs.n), Framework::numpy,
                      [&](MatrixView<Half> output) { inputs.fill_expected(output, chosen); });
}

Finding check_case(const LentCase& self, const PyArray& actual, const PyNumerics& numerics,
                   const PyStr& tolerance) {
  const Case& inputs = self.original;
  const Tolerance allowed = to_tolerance(tolerance);
  const Options options = to_options(nb::none(), nb::none(), to_numerics(numerics));
  Array actual_array("actual", actual);
  const HalfView output = actual_array.rows<Half>(output_shape(inputs.x_shape, inputs.n));
  return without_gil([&] { return check(inputs, self.lent, output, allowed, options); });
}

template <auto Member>
auto field(const LentCase& self) {
  return self.original.*Member;
}

/// A view and not a copy, so that `case.x.ctypes.data` stays valid as long as the case does.
template <class T>
PyNumpyArray lend(LentCase& self, std::vector<T>& values, const Shape& shape) {
  return wrap(values.data(), nb::find(self), kDType<T>, shape, Framework::numpy);
}

template <auto Member>
PyNumpyArray lend_flat(LentCase& self) {
  return lend(self, self.lent.*Member, {static_cast<Index>((self.lent.*Member).size())});
}

void bind_case(nb::module_& module) {
  nb::class_<LentCase>(module, "Case", R"(
The inputs of one call, as contiguous NumPy arrays.

Writing to them makes `check` fail, and changes neither `expected` nor what `write_cases` writes.)")
      .def("__init__", &construct, "name"_a, "x"_a, "weight"_a, "bias"_a.none(), "deq_scale"_a,
           "index"_a, "A case of your own, from copies of the arguments of `linear_sparse`.")
      .def_prop_ro("name", &field<&Case::name>)
      .def_prop_ro("covers", &field<&Case::covers>, "The mistake that it would reveal.")
      .def_prop_ro("m", &field<&Case::m>, "x's rows, in all.")
      .def_prop_ro("n", &field<&Case::n>)
      .def_prop_ro("k", &field<&Case::k>)
      .def_prop_ro(
          "x", [](LentCase& self) { return lend(self, self.lent.x, self.lent.x_shape); },
          "int8, [m, k] or of rank 3.")
      .def_prop_ro("weight", &lend_flat<&Case::weight>, "The compressed weight, as int8.")
      .def_prop_ro("index", &lend_flat<&Case::index>, "Its compressIdx, as int8.")
      .def_prop_ro("bias", &lend_flat<&Case::bias>, "int32, [n].")
      .def_prop_ro("deq_scale", &lend_flat<&Case::deq_scale>, "uint64, [n].")
      .def_prop_ro(
          "dense",
          [](LentCase& self) {
            return lend(self, self.lent.dense, {self.lent.n, self.lent.k});
          },
          "The int8 [n, k] weight, for a backend without a decoder.")
      .def("expected", &expected_output, "numerics"_a = "documented",
           "The right output, from the dense reference.")
      .def("check", &check_case, "actual"_a, nb::kw_only(), "numerics"_a = "documented",
           "tolerance"_a = "exact", "Judges a backend's output, and that it left the inputs alone.")
      .def("__repr__", [](const LentCase& self) {
        const Case& inputs = self.original;
        return fmt::format("<Case {}: x {}, n={}>", inputs.name, to_string(inputs.x_shape),
                           inputs.n);
      });
}

LentCase suite_case(const PyStr& name, const PyInt& seed) {
  const std::string_view chosen = to_text("name", name);
  const std::uint64_t start = to_seed(seed);
  return without_gil([&] { return LentCase(make_case(chosen, start)); });
}

LentCase shaped_case(const PyInt& m, const PyInt& k, const PyInt& n, const PyStr& distribution,
                     const PyStr& mode, const PyInt& seed) {
  const Shape x_shape{to_index("m", m), to_index("k", k)};
  const Index columns = to_index("n", n);
  const Distribution values = parse_distribution(to_text("distribution", distribution));
  const Mode coding = parse_mode(to_text("mode", mode));
  const std::uint64_t start = to_seed(seed);
  return without_gil(
      [&] { return LentCase(random_case(x_shape, columns, values, coding, start)); });
}

}  // namespace

void bind_cases(nb::module_& module) {
  bind_case(module);
  module.def(
      "case_names", [](const PyBool& strict) { return case_names(to_bool("strict", strict)); },
      nb::kw_only(), "strict"_a = false,
      "The suite. With `strict`, only the cases within the limits of the vendor's manual.");
  module.def("probe_names", &probe_names, "The few cases that tell all numerics apart.");
  module.def("make_case", &suite_case, "name"_a, nb::kw_only(), "seed"_a = kDefaultSeed,
             "The suite's case of this name. It is the same on every platform.");
  module.def("random_case", &shaped_case, nb::kw_only(), "m"_a, "k"_a, "n"_a,
             "distribution"_a = "bell", "mode"_a = "low", "seed"_a = kDefaultSeed, R"(
A case of any shape.

Its weight is 'lowbit' or 'm6', like real exports, or 'bell', 'pruned', 'sparse' or 'uniform'.)");
}

}  // namespace linsparse::python
