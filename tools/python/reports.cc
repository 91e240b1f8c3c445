#include "python/reports.h"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.h"

namespace linsparse::python {

nb::object to_python(const Comparison& value) {
  return make_report("Comparison", files::to_json(value), report(value));
}

nb::object to_python(const Finding& value) {
  nb::object finding = make_report("Finding", files::to_json(value), report(value));
  finding.attr("comparison") = to_python(value.comparison);
  finding.attr("verdict") = nb::cast(value.verdict, nb::rv_policy::copy);
  return finding;
}

nb::object to_python(const files::Results& value) {
  nb::object results = make_report("Results", files::to_json(value), files::report(value));
  results.attr("verdict") = nb::cast(value.verdict, nb::rv_policy::copy);
  for (std::size_t i = 0; i < value.calls.size(); ++i) {
    const nb::object call = results["results"][i];
    call.attr("verdict") = nb::cast(value.calls[i].verdict, nb::rv_policy::copy);
    if (const auto& comparison = value.calls[i].comparison) {
      set_text(call["comparison"], report(*comparison));
    }
  }
  return results;
}

// A verdict is a class of its own, and no plain report, because verdicts can be added up.
void bind_reports(nb::module_& module) {
  nb::class_<Verdict>(module, "Verdict", R"(
Which numerics explain some outputs. `+` judges two sets together, and `str()` gives the report.)")
      .def(nb::init<>(), "The verdict on no outputs, to start a sum.")
      .def_ro("outputs", &Verdict::outputs)
      .def_prop_ro("exact", &Verdict::exact,
                   "The numerics that give every bit. The data cannot tell them apart.")
      .def_prop_ro("decided", &Verdict::decided,
                   "Whether one is exact and all others are ruled out.")
      .def_prop_ro(
          "other_layout",
          [](const Verdict& self) {
            return self.other_layout.empty() ? std::nullopt : std::optional(self.other_layout);
          },
          "Such as 'the weight is transposed', if that explains outputs that no numerics do.")
      .def(
          "to_json", [](const Verdict& self) { return files::to_json(self); },
          "The report as the command prints it in JSON.")
      .def(
          "__add__", [](Verdict self, const Verdict& other) { return Verdict(self += other); },
          nb::is_operator())
      .def("__str__", [](const Verdict& self) { return report(self); })
      .def("__repr__",
           [](const Verdict& self) { return fmt::format("<Verdict: {}>", summary(self)); });
}

}  // namespace linsparse::python
