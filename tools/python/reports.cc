// linsparse.testing: what comparing, identifying and replaying return.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "linsparse/cases.h"
#include "linsparse/files/results.h"
#include "python/bindings.h"
#include "replay/reports.h"

namespace linsparse::python {
namespace {

/// A mismatch that knows its place in the caller's shape.
struct PlacedMismatch : Mismatch {
  Shape position;
  Comparison::Type type;

  bool is_float() const { return type == Comparison::Type::float16; }
  std::variant<std::int32_t, float> value(std::int32_t stored) const {
    if (is_float()) return static_cast<float>(from_bits(stored));
    return stored;
  }
  /// Two's complement, for an integer.
  std::uint32_t bits(std::int32_t stored) const {
    return type == Comparison::Type::int8 ? static_cast<std::uint8_t>(stored)
                                          : static_cast<std::uint32_t>(stored);
  }
};

template <std::vector<Mismatch> Comparison::*List>
std::vector<PlacedMismatch> placed(const Comparison& comparison) {
  std::vector<PlacedMismatch> list;
  for (const Mismatch& mismatch : comparison.*List)
    list.push_back({mismatch, position(comparison, mismatch), comparison.type});
  return list;
}

nb::typed<nb::tuple, int, nb::ellipsis> as_tuple(const Shape& shape) {
  return nb::tuple(nb::cast(shape));
}

nb::typed<nb::dict, nb::str, int> histogram(const Comparison& comparison) {
  nb::dict counts;
  for (std::size_t i = 0; i < kStepRanges.size(); ++i) {
    if (comparison.histogram[i] > 0)
      counts[nb::cast(kStepRanges[i].label)] = comparison.histogram[i];
  }
  return counts;
}

void bind_comparison(nb::module_& module) {
  nb::class_<PlacedMismatch>(module, "Mismatch", "An element outside the tolerance.")
      .def_prop_ro("position", [](const PlacedMismatch& self) { return as_tuple(self.position); })
      .def_prop_ro("actual", [](const PlacedMismatch& self) { return self.value(self.actual); })
      .def_prop_ro("expected", [](const PlacedMismatch& self) { return self.value(self.expected); })
      .def_prop_ro("actual_bits", [](const PlacedMismatch& self) { return self.bits(self.actual); })
      .def_prop_ro("expected_bits",
                   [](const PlacedMismatch& self) { return self.bits(self.expected); })
      .def_prop_ro(
          "steps",
          [](const PlacedMismatch& self) {
            return self.not_finite ? std::nullopt : std::optional(self.steps);
          },
          "How many values apart they are; None for an infinity or a NaN.")
      .def("__repr__", [](const PlacedMismatch& self) {
        const char* const pattern = self.is_float() ? "<Mismatch at {}: 0x{:04X} for 0x{:04X}>"
                                                    : "<Mismatch at {}: {} for {}>";
        return fmt::format(fmt::runtime(pattern), to_string(self.position), self.actual,
                           self.expected);
      });

  nb::class_<Comparison>(module, "Comparison", "True if it passed. `str()` gives the report.")
      .def_ro("passed", &Comparison::passed)
      .def_ro("elements", &Comparison::elements)
      .def_ro("differing", &Comparison::differing, "The elements whose bits differ.")
      .def_ro("mismatches", &Comparison::mismatches, "Those of them outside the tolerance.")
      .def_ro("error_balance", &Comparison::error_balance, "ATB's mean error; under 'atb' only.")
      .def_prop_ro("histogram", &histogram, "The differing elements, by their distance in steps.")
      .def_prop_ro("first", &placed<&Comparison::first>, "Up to five mismatches, in order.")
      .def_prop_ro("worst", &placed<&Comparison::worst>, "Up to five, most steps first.")
      .def(
          "to_json", [](const Comparison& self) { return files::to_json(self); },
          "What `linsparse compare --json` prints.")
      .def("__bool__", [](const Comparison& self) { return self.passed; })
      .def("__str__", [](const Comparison& self) { return report(self); })
      .def("__repr__",
           [](const Comparison& self) { return fmt::format("<Comparison: {}>", summary(self)); });
}

void bind_verdict(nb::module_& module) {
  nb::class_<Verdict>(module, "Verdict", R"(
Which numerics explain some outputs. `+` judges two sets together, and `str()` gives the report.)")
      .def(nb::init<>(), "The verdict on no outputs, to start a sum.")
      .def_ro("outputs", &Verdict::outputs)
      .def_prop_ro("exact", &Verdict::exact,
                   "The numerics that give every bit. The data cannot tell them apart.")
      .def_prop_ro("decided", &Verdict::decided,
                   "Whether one is exact and all others are ruled out.")
      .def(
          "__add__", [](Verdict self, const Verdict& other) { return Verdict(self += other); },
          nb::is_operator())
      .def("__str__", [](const Verdict& self) { return report(self); })
      .def("__repr__",
           [](const Verdict& self) { return fmt::format("<Verdict: {}>", summary(self)); });

  nb::class_<Finding>(module, "Finding",
                      "A case's result: true if it passed. `str()` gives the report.")
      .def_ro("comparison", &Finding::comparison)
      .def_ro("verdict", &Finding::verdict)
      .def_ro("edited_inputs", &Finding::edited_inputs, "The arrays that the backend wrote to.")
      .def_prop_ro("passed", &Finding::passed)
      .def("__bool__", &Finding::passed)
      .def("__str__", [](const Finding& self) { return report(self); })
      .def("__repr__", [](const Finding& self) {
        return fmt::format("<Finding: {}{}>",
                           self.edited_inputs.empty() ? "" : "inputs were edited; ",
                           summary(self.comparison));
      });
}

void bind_call_results(nb::module_& module) {
  using files::Result;
  using files::Results;
  nb::class_<Result>(module, "Result", "One case of a folder, or one operation of a dump.")
      .def_ro("name", &Result::name)
      .def_prop_ro(
          "outcome", [](const Result& self) { return name(self.outcome); },
          "'passed', 'failed', or 'error' if it could not be read or run.")
      .def_ro("problem", &Result::problem, "Why there is no comparison.")
      .def_ro("comparison", &Result::comparison)
      .def_ro("verdict", &Result::verdict)
      .def("__repr__", [](const Result& self) {
        return fmt::format("<Result {}: {}>", self.name, name(self.outcome));
      });

  nb::class_<files::Skipped>(module, "Skipped", "An operation of a dump that was not rerun.")
      .def_ro("name", &files::Skipped::name)
      .def_ro("kind", &files::Skipped::kind, "Such as 'RmsNormOperation'.")
      .def_ro("reason", &files::Skipped::reason)
      .def("__repr__", [](const files::Skipped& self) {
        return fmt::format("<Skipped {}: {}>", self.name, self.reason);
      });

  nb::class_<Results>(module, "Results", "True if every call passed. `str()` gives the report.")
      .def_prop_ro("passed", &Results::passed)
      .def_ro("calls", &Results::calls)
      .def_ro("skipped", &Results::skipped, "`passed` says nothing of these.")
      .def_ro("verdict", &Results::verdict, "Of all the calls that have an output.")
      .def(
          "to_json", [](const Results& self) { return files::to_json(self); },
          "What `linsparse check` and `linsparse replay` print with --json.")
      .def("__bool__", &Results::passed)
      .def("__str__", [](const Results& self) { return files::report(self); })
      .def("__repr__",
           [](const Results& self) { return fmt::format("<Results of {}>", files::totals(self)); });
}

}  // namespace

void bind_reports(nb::module_& module) {
  bind_comparison(module);
  bind_verdict(module);
  bind_call_results(module);
}

}  // namespace linsparse::python
