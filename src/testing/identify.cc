#include "linsparse/identify.h"

#include <algorithm>

#include "format/numerics_text.h"
#include "support/text.h"
#include "testing/arguments.h"
#include "testing/judge.h"

namespace linsparse {
namespace {

/// One of the things that `Numerics` sets.
struct Setting {
  std::string label;
  std::string (*value)(const Numerics&);
};

std::vector<Setting> settings() {
  std::vector<Setting> all{{"model", [](const Numerics& n) { return std::string(name(n.model)); }}};
  for (const format::NumericsSwitch& setting : format::numerics_switches()) {
    std::string label(setting.key);
    std::replace(label.begin(), label.end(), '_', ' ');
    all.push_back({label, setting.get});
  }
  return all;
}

std::vector<Numerics> list_numerics() {
  std::vector<Numerics> all;
  for (const Model model : {Model::documented, Model::ieee}) {
    for (const int scale_bits : {32, 19}) {
      for (const Accumulator accumulator : {Accumulator::float32, Accumulator::round16,
                                            Accumulator::truncate16, Accumulator::half_up16}) {
        all.push_back({model, scale_bits, accumulator});
        all.push_back({model, scale_bits, accumulator,
                       model == Model::ieee ? Overflow::saturate : Overflow::infinity});
      }
    }
  }
  const auto changes = [](const Numerics& numerics) {
    const std::string form = to_string(numerics);  // It lists each switch that was changed.
    return std::count(form.begin(), form.end(), ',') + (numerics.model != Numerics{}.model);
  };
  std::stable_sort(all.begin(), all.end(),
                   [&](const Numerics& a, const Numerics& b) { return changes(a) < changes(b); });
  return all;
}

/// The values that a setting takes among these combinations, such as "documented or ieee".
std::string remaining_values(const Setting& setting, const std::vector<Numerics>& combinations) {
  std::string values;
  for (const Numerics& numerics : combinations) {
    const std::string value = setting.value(numerics);
    if (values.find(value) == std::string::npos) values += (values.empty() ? "" : " or ") + value;
  }
  return values;
}

std::string nearest_line(const Verdict& verdict) {
  const auto unexplained = [](const Candidate& c) { return c.mismatches + c.untested; };
  const Candidate& nearest = *std::min_element(
      verdict.candidates.begin(), verdict.candidates.end(),
      [&](const Candidate& a, const Candidate& b) { return unexplained(a) < unexplained(b); });
  return text("Even the nearest ({}) leaves {} of {} unexplained.\n", to_string(nearest.numerics),
              unexplained(nearest), verdict.outputs);
}

std::string untested_line(const Verdict& verdict) {
  for (const Candidate& candidate : verdict.candidates) {
    if (candidate.mismatches > 0 || candidate.untested == 0) continue;
    return text("The {} model refuses the scales of {} outputs, so it is not ruled out there.\n",
                name(candidate.numerics.model), candidate.untested);
  }
  return "";
}

}  // namespace

const std::vector<Numerics>& all_numerics() {
  // Never destroyed: threads may still use it while the process exits.
  static const auto& kAll = *new std::vector<Numerics>(list_numerics());
  return kAll;
}

Verdict& Verdict::operator+=(const Verdict& other) {
  if (candidates.empty()) return *this = other;
  outputs += other.outputs;
  if (other_layout.empty()) other_layout = other.other_layout;
  for (std::size_t i = 0; i < other.candidates.size(); ++i) {
    candidates.at(i).mismatches += other.candidates[i].mismatches;
    candidates.at(i).untested += other.candidates[i].untested;
  }
  return *this;
}

std::vector<Numerics> Verdict::exact() const {
  std::vector<Numerics> result;
  for (const Candidate& candidate : candidates) {
    if (candidate.mismatches == 0 && candidate.untested == 0) result.push_back(candidate.numerics);
  }
  return result;
}

std::vector<Numerics> Verdict::not_ruled_out() const {
  std::vector<Numerics> result;
  for (const Candidate& candidate : candidates) {
    if (candidate.mismatches == 0) result.push_back(candidate.numerics);
  }
  return result;
}

Verdict identify(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
                 HalfView actual, const Options& options) {
  testing::check_actual_shape(actual, x.rows(), weight.n);
  return testing::Judge(x, weight, bias, deq_scale, options).identify(actual);
}

Verdict identify(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale, HalfView actual,
                 const Options& options) {
  testing::check_actual_shape(actual, x.rows(), dense.rows());
  return testing::Judge(x, dense, bias, deq_scale, options).identify(actual);
}

Verdict identify(Int32View sums, Bias bias, DeqScales deq_scale, HalfView actual,
                 const Options& options) {
  return testing::Judge(sums, bias, deq_scale, options).identify(actual);
}

std::string summary(const Verdict& verdict) {
  if (verdict.outputs == 0) return "no outputs";
  if (!verdict.other_layout.empty()) return "another layout: " + verdict.other_layout;
  if (verdict.exact().empty()) return "no numerics that linsparse emulates";
  const std::vector<Numerics> remaining = verdict.not_ruled_out();
  std::string line;
  for (const Setting& setting : settings()) {
    const std::string values = remaining_values(setting, remaining);
    if (values == remaining_values(setting, all_numerics())) continue;
    line += text("{}{} {}", line.empty() ? "" : ", ", setting.label, values);
  }
  if (!line.empty()) return line;
  return remaining.size() == all_numerics().size()
             ? "all numerics alike"
             : text("{} of {} combinations", remaining.size(), all_numerics().size());
}

std::string report(const Verdict& verdict) {
  if (verdict.outputs == 0) return "There are no outputs to identify numerics from.\n";
  if (!verdict.other_layout.empty()) {
    return text(
        "Outputs that differ have the right values if {}.\nlinsparse expects row-major x [m, k], "
        "weight [n, k] and output [m, n]. Correct the layout, and try again.\n",
        verdict.other_layout);
  }
  const std::vector<Numerics> exact = verdict.exact();
  if (exact.empty()) {
    return "No numerics that linsparse emulates explain these outputs.\n" + nearest_line(verdict) +
           untested_line(verdict);
  }
  std::string lines =
      text("{} of {} combinations of numerics {} all {} outputs exactly:\n", exact.size(),
           verdict.candidates.size(), exact.size() == 1 ? "explains" : "explain", verdict.outputs);
  lines += untested_line(verdict);
  for (const Setting& setting : settings()) {
    const std::string values = remaining_values(setting, verdict.not_ruled_out());
    const bool is_open = values != setting.value(exact.front());
    lines += text("{}: {}{}\n", setting.label, values,
                  is_open ? " (this data cannot tell them apart)" : "");
  }
  return lines +
         text("To reproduce these outputs, use the numerics {}\n", to_string(exact.front()));
}

}  // namespace linsparse
