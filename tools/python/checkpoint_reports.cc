#include "python/checkpoint_reports.h"

namespace linsparse::python {
namespace {

void describe(nb::handle list, const std::vector<files::Diagnostic>& diagnostics) {
  for (std::size_t i = 0; i < diagnostics.size(); ++i) set_text(list[i], report(diagnostics[i]));
}

template <class Summary>
nb::object summary_to_python(const char* type, const Summary& value) {
  nb::object made = make_report(type, to_json(value), report(value));
  describe(made["faults"], value.faults);
  describe(made["notes"], value.notes);
  return made;
}

}  // namespace

nb::object to_python(const std::vector<files::LayerInfo>& value) {
  files::Inspection inspection;
  inspection.layers = value;
  return make_report("Inspection", to_json(inspection), "")["layers"];
}

nb::object to_python(const files::Inspection& value) {
  return summary_to_python("Inspection", value);
}

nb::object to_python(const files::Verification& value) {
  return summary_to_python("Verification", value);
}

nb::object to_python(const files::Conversion& value) {
  nb::object made = make_report("Conversion", to_json(value), report(value));
  describe(made["cured"], value.cured);
  describe(made["notes"], value.notes);
  return made;
}

}  // namespace linsparse::python
