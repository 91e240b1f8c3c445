// What a Checkpoint reports: LayerInfo, Diagnostic, Inspection, Verification and Conversion.
#include "linsparse/files/checkpoint_reports.h"

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "linsparse/printable.h"
#include "python/checkpoint_reports.h"

namespace linsparse::python {
namespace {

using files::Conversion;
using files::Diagnostic;
using files::Inspection;
using files::LayerInfo;
using files::Verification;

/// File names need not be UTF-8, which Python's strings are made from.
std::vector<std::string> shown(std::vector<std::string> lines) {
  for (std::string& line : lines) line = printable(line);
  return lines;
}

std::vector<std::pair<std::string, std::string>> shown(
    const std::vector<Conversion::Change>& changes) {
  std::vector<std::pair<std::string, std::string>> pairs;
  pairs.reserve(changes.size());
  for (const auto& [name, how] : changes) pairs.emplace_back(printable(name), printable(how));
  return pairs;
}

template <class Report, auto Member>
auto shown_member(const Report& self) {
  return shown(self.*Member);
}

std::optional<std::string> or_none(const std::string& word) {
  return word.empty() ? std::nullopt : std::optional(word);
}

void bind_layer_info(nb::module_& module) {
  nb::class_<LayerInfo>(module, "LayerInfo", "One rank's share of a checkpoint's layer.")
      .def_ro("name", &LayerInfo::name, "Without `.weight`.")
      .def_ro("rank", &LayerInfo::rank, "The rank that holds it.")
      .def_prop_ro(
          "dtype", [](const LayerInfo& self) { return files::name(self.dtype); },
          "The dense weight's: int8 or float16.")
      .def_ro("n", &LayerInfo::n, "The weight's rows, or None if the files do not settle it.")
      .def_ro("k", &LayerInfo::k, "The weight's columns, or None likewise.")
      .def_ro("compressed", &LayerInfo::compressed, "Whether the weight is stored compressed.")
      .def_ro("stored_bytes", &LayerInfo::stored_bytes, "The weight's size in the file.")
      .def_ro("blocks", &LayerInfo::blocks, "0 for a dense weight.")
      .def_ro("raw_blocks", &LayerInfo::raw_blocks, "Those that did not compress.")
      .def("__repr__", [](const LayerInfo& self) {
        const auto size = [](std::optional<Index> n) { return n ? fmt::to_string(*n) : "None"; };
        return fmt::format("<linsparse.LayerInfo {} rank={} n={} k={}>", excerpt(self.name),
                           self.rank, size(self.n), size(self.k));
      });
}

void bind_fault(nb::module_& module) {
  nb::class_<Diagnostic>(module, "Diagnostic",
                         "Something that is wrong with a checkpoint, and where.")
      .def_prop_ro(
          "file", [](const Diagnostic& self) { return printable(self.file); },
          "Relative to the folder.")
      .def_prop_ro("tensor", [](const Diagnostic& self) { return or_none(self.tensor); })
      .def_ro("code", &Diagnostic::code)
      .def_prop_ro("severity", [](const Diagnostic& self) { return name(self.severity); })
      .def_ro("block", &Diagnostic::block)
      .def_prop_ro("message", [](const Diagnostic& self) { return printable(self.message); })
      .def("__str__", [](const Diagnostic& self) { return report(self); })
      .def("__repr__", [](const Diagnostic& self) {
        return fmt::format("<linsparse.Diagnostic {}>", report(self));
      });
}

template <class Report>
nb::class_<Report> bind_summary(nb::module_& module, const char* name, const char* doc) {
  return nb::class_<Report>(module, name, doc)
      .def_ro("quant_type", &Report::quant_type)
      .def_prop_ro("layout", [](const Report& self) { return files::name(self.layout); })
      .def_ro("tp", &Report::tp)
      .def_ro("faults", &Report::faults)
      .def_ro("notes", &Report::notes)
      .def(
          "to_json", [](const Report& self) { return to_json(self); }, "What `--json` prints.")
      .def("__str__", [](const Report& self) { return report(self); })
      .def("__repr__", [](const Report& self) { return report(self); });
}

void bind_inspection(nb::module_& module) {
  bind_summary<Inspection>(module, "Inspection", "What `linsparse checkpoint inspect` says.")
      .def_prop_ro("architecture",
                   [](const Inspection& self) { return or_none(self.architecture); })
      .def_prop_ro(
          "runtime", [](const Inspection& self) { return or_none(self.runtime); },
          "What loads the folder as it is.")
      .def_prop_ro("flags", [](const Inspection& self) { return or_none(self.flags); })
      .def_ro("advice", &Inspection::advice)
      .def_ro("card_bytes", &Inspection::card_bytes, "What the weights take on each rank's card.")
      .def_ro("float_layers", &Inspection::float_layers)
      .def_prop_ro(
          "outside_limits",
          [](const Inspection& self) {
            std::vector<std::tuple<std::string, Index, Index, std::string>> layers;
            layers.reserve(self.outside_limits.size());
            for (const auto& [name, n, k, reason] : self.outside_limits) {
              layers.emplace_back(name, n, k, reason);
            }
            return layers;
          },
          "(name, n, k, reason) for each shape that the operator's manual does not promise.")
      .def_ro("other_chip", &Inspection::other_chip, "Whether it has types that a 310P lacks.")
      .def_ro("layers", &Inspection::layers);
}

void bind_verification(nb::module_& module) {
  bind_summary<Verification>(module, "Verification", "What `linsparse checkpoint verify` says.")
      .def_prop_ro("passed", &Verification::passed, "Whether there is no fault.")
      .def("__bool__", &Verification::passed)
      .def_ro("tensors", &Verification::tensors)
      .def_ro("blocks", &Verification::blocks, "Those that were decoded.")
      .def_prop_ro("skipped", &shown_member<Verification, &Verification::skipped>,
                   "The checks that could not be made, and why.")
      .def_ro("against", &Verification::against)
      .def_ro("compared", &Verification::compared,
              "The tensors that were compared with those there.");
}

void bind_conversion(nb::module_& module) {
  nb::class_<Conversion>(module, "Conversion", "What `compress` or `decompress` wrote, and left.")
      .def_ro("target", &Conversion::target)
      .def_ro("layers", &Conversion::layers, "Those that were compressed, counted on each rank.")
      .def_ro("dense_bytes", &Conversion::dense_bytes)
      .def_ro("compressed_bytes", &Conversion::compressed_bytes)
      .def_prop_ro("dropped", &shown_member<Conversion, &Conversion::dropped>, "(tensor, reason).")
      .def_prop_ro("rounded", &shown_member<Conversion, &Conversion::rounded>,
                   "(tensor, its type before float16).")
      .def_prop_ro("left_out", &shown_member<Conversion, &Conversion::left_out>,
                   "Files that were not copied.")
      .def_prop_ro("links", &shown_member<Conversion, &Conversion::links>,
                   "(file, target) for each link out of the source.")
      .def_ro("cured", &Conversion::cured,
              "Diagnostics of the source that the target does not have.")
      .def_ro("notes", &Conversion::notes)
      .def("__str__", [](const Conversion& self) { return report(self); })
      .def("__repr__", [](const Conversion& self) { return report(self); });
}

}  // namespace

void bind_checkpoint_reports(nb::module_& module) {
  bind_layer_info(module);
  bind_fault(module);
  bind_inspection(module);
  bind_verification(module);
  bind_conversion(module);
}

}  // namespace linsparse::python
