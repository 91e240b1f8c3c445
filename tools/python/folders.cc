// linsparse.testing: folders of cases, and dumps.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "linsparse/files/case_folders.h"
#include "linsparse/files/checkpoint.h"
#include "linsparse/files/dump.h"
#include "python/bindings.h"
#include "python/cases.h"
#include "python/paths.h"
#include "python/reports.h"
#include "python/tensors.h"
#include "replay/cases.h"
#include "support/printable.h"

namespace linsparse::python {
namespace {

using namespace nb::literals;
using files::Operation;

LINSPARSE_ANNOTATION(PyModel, "Checkpoint | str | os.PathLike[str]");
LINSPARSE_ANNOTATION(PyCases, "collections.abc.Iterable[Case]");

std::vector<Case> originals(nb::handle cases) {
  if (!nb::isinstance<nb::iterable>(cases)) refuse_type("cases", "some Case objects", cases);
  std::vector<Case> copies;
  for (const nb::handle one : call_python([&] { return nb::list(cases); })) {
    if (!nb::isinstance<LentCase>(one)) refuse_type("cases", "Case objects", one);
    copies.push_back(nb::cast<const LentCase&>(one).original);
  }
  return copies;
}

void write_cases(const PyPath& folder, const PyCases& cases, const PyBool& raw) {
  const files::Path path = to_path("folder", folder);
  const bool with_raw = to_bool("raw", raw);
  const std::vector<Case> chosen = cases.is_none()
                                       ? without_gil([] { return files::make_cases(case_names()); })
                                       : originals(cases);
  without_gil([&] { files::write_cases(path, chosen, with_raw); });
}

/// `call(path)` for the argument `folder`.
template <auto Call>
auto on_folder(const PyPath& folder) {
  const files::Path path = to_path("folder", folder);
  return without_gil([&] { return Call(path); });
}

files::Results check_cases(const PyPath& folder, const PyNumerics& numerics, const PyStr& tolerance,
                           const PyInt& threads) {
  const Tolerance allowed = to_tolerance(tolerance);
  const Options options = to_options(threads, nb::none(), to_numerics(numerics));
  const files::Path path = to_path("folder", folder);
  return without_gil([&] { return files::check_cases(path, allowed, options); });
}

files::Results replay(const PyPath& folder, const PyModel& checkpoint, const PyInt& rank,
                      const PyNumerics& numerics, const PyStr& tolerance, const PyInt& threads) {
  const Tolerance allowed = to_tolerance(tolerance);
  const Options options = to_options(threads, nb::none(), to_numerics(numerics));
  const files::Path path = to_path("folder", folder);
  if (checkpoint.is_none()) {
    if (!rank.is_none()) refuse_type("rank", "None, since there is no checkpoint", rank);
    return without_gil([&] { return files::replay(path, allowed, options); });
  }
  std::optional<int> number;
  if (!rank.is_none()) number = to_int("rank", rank);
  const files::Path model = nb::isinstance<files::Checkpoint>(checkpoint)
                                ? nb::cast<const files::Checkpoint&>(checkpoint).folder()
                                : to_path("checkpoint", checkpoint);
  return without_gil([&] {
    return files::replay_against(path, files::Checkpoint(model), number, allowed, options);
  });
}

files::Results identify_folder(const PyPath& folder, const PyInt& threads) {
  const Options options = to_options(threads, nb::none());
  const files::Path path = to_path("folder", folder);
  return without_gil([&] { return files::identify_folder(path, options); });
}

template <files::Tensor (Operation::*Read)(int) const>
PyNumpyArray read_tensor(const Operation& self, const PyInt& number) {
  const int chosen = to_int("number", number);
  return to_array(without_gil([&] { return (self.*Read)(chosen); }));
}

void bind_operation(nb::module_& module) {
  nb::class_<Operation>(module, "Operation", R"(
One operation's folder in an ATB dump. Its tensors are read when asked for, as new NumPy arrays; an
int8 matrix in the device's NZ layout comes back row-major.)")
      .def_prop_ro(
          "name", [](const Operation& self) { return printable(self.name()); },
          "Its path within the dump.")
      .def_prop_ro(
          "kind", [](const Operation& self) { return printable(self.kind()); },
          "Such as 'LinearSparseOperation'.")
      .def_prop_ro("device", &Operation::device, "The device that it ran on, or None.")
      .def_prop_ro("parameters_file", &Operation::parameters_file, "Its op_param.json, or None.")
      .def(
          "has_input",
          [](const Operation& self, const PyInt& number) {
            return self.has_input(to_int("number", number));
          },
          "number"_a, "Whether the dump holds this input. The first is 0.")
      .def("input", &read_tensor<&Operation::input>, "number"_a, "An input. The first is 0.")
      .def("output", &read_tensor<&Operation::output>, "number"_a = 0, "What the device returned.")
      .def("__repr__", [](const Operation& self) {
        return fmt::format("<Operation {}>", printable(self.name()));
      });
}

}  // namespace

void bind_folders(nb::module_& module) {
  module.def("write_cases", &write_cases, "folder"_a, "cases"_a = nb::none(), nb::kw_only(),
             "raw"_a = false,
             "Writes these cases, or the whole suite, into a new folder, like `linsparse cases`.");
  module.def("write_probe", &on_folder<files::write_probe>, "folder"_a,
             "Writes the probe's cases and its script for a card, like `linsparse probe`.");
  module.def(
      "check_cases", &check_cases, "folder"_a, nb::kw_only(), "numerics"_a = "documented",
      "tolerance"_a = "exact", "threads"_a = nb::none(),
      "Judges the actual.npy in each case, like `linsparse check`. See also `Results.verdict`.");
  module.def("replay", &replay, "folder"_a, nb::kw_only(), "checkpoint"_a = nb::none(),
             "rank"_a = nb::none(), "numerics"_a = "documented", "tolerance"_a = "exact",
             "threads"_a = nb::none(),
             R"(
Recomputes an ATB dump's int8 operations, like `linsparse replay`. See also `Results.skipped`.

With a `checkpoint`, an operation also fails unless its weights are those of the rank that it ran
on. That is `rank`, or else follows from the dump's device numbers.)");
  module.def("identify_folder", &identify_folder, "folder"_a, nb::kw_only(),
             "threads"_a = nb::none(),
             "Finds the numerics that explain a folder of cases or a dump: see `Results.verdict`.");
  bind_operation(module);
  module.def("list_operations", &on_folder<files::list_operations>, "folder"_a,
             "The operations in an ATB dump, in the order of their numbers.");
}

}  // namespace linsparse::python
