// The fields are described in docs/testing.md and docs/devices.md.
#include <nlohmann/json.hpp>

#include "io/json.h"
#include "replay/reports.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

Json mismatches_json(const Comparison& comparison, const std::vector<Mismatch>& mismatches) {
  Json list = Json::array();
  for (const Mismatch& mismatch : mismatches) {
    Json& entry = list.emplace_back();
    entry["position"] = position(comparison, mismatch);
    entry["actual"] = static_cast<float>(from_bits(mismatch.actual));
    entry["expected"] = static_cast<float>(from_bits(mismatch.expected));
    entry["actual_bits"] = text("0x{:04X}", mismatch.actual);
    entry["expected_bits"] = text("0x{:04X}", mismatch.expected);
    entry["steps"] = mismatch.steps == Mismatch::kNotFinite ? Json() : Json(mismatch.steps);
  }
  return list;
}

Json comparison_json(const Comparison& comparison) {
  Json json;
  json["passed"] = comparison.passed;
  json["tolerance"] = to_string(comparison.tolerance);
  json["shape"] = comparison.shape;
  json["elements"] = comparison.elements;
  json["differing"] = comparison.differing;
  json["mismatches"] = comparison.mismatches;
  Json& histogram = json["histogram"] = Json::object();
  for (std::size_t i = 0; i < kStepRanges.size(); ++i) {
    if (comparison.histogram[i] > 0)
      histogram[std::string(kStepRanges[i].label)] = comparison.histogram[i];
  }
  json["first"] = mismatches_json(comparison, comparison.first);
  json["worst"] = mismatches_json(comparison, comparison.worst);
  Json& map = json["map"];
  if (comparison.mismatches > 0) {
    map["cell"] = Shape{comparison.map.cell_rows, comparison.map.cell_cols};
    map["lines"] = comparison.map.lines;
  }
  if (comparison.tolerance.kind == Tolerance::Kind::atb)
    json["error_balance"] = comparison.error_balance;
  return json;
}

Json numerics_json(const Numerics& numerics) {
  Json json;
  json["model"] = name(numerics.model);
  json["scale_bits"] = numerics.scale_bits;
  json["accumulator"] = name(numerics.accumulator);
  json["options"] = to_flags(numerics);
  return json;
}

Json verdict_json(const Verdict& verdict) {
  Json json;
  json["outputs"] = verdict.outputs;
  json["decided"] = verdict.decided();
  json["summary"] = summary(verdict);
  Json& exact = json["exact"] = Json::array();
  for (const Numerics& numerics : verdict.exact()) exact.push_back(numerics_json(numerics));
  Json& candidates = json["candidates"] = Json::array();
  for (const Candidate& candidate : verdict.candidates) {
    Json& entry = candidates.emplace_back(numerics_json(candidate.numerics));
    entry["mismatches"] = candidate.mismatches;
    entry["untested"] = candidate.untested;
  }
  return json;
}

/// What every report says about a call.
Json call_json(const Result& call) {
  Json json;
  json["name"] = call.name;
  json["explained_by"] = call.verdict.outputs == 0 ? Json() : Json(summary(call.verdict));
  return json;
}

}  // namespace

std::string json_report(const Comparison& comparison) {
  return format_json(comparison_json(comparison));
}

std::string json_report(const Results& results) {
  Json json;
  json["passed"] = results.passed();
  json["numerics"] = numerics_json(results.numerics);
  json["tolerance"] = to_string(results.tolerance);
  for (const Outcome outcome : {Outcome::passed, Outcome::failed, Outcome::error}) {
    json["totals"][std::string(name(outcome))] = results.count(outcome);
  }
  json["verdict"] = verdict_json(results.verdict);
  for (const Result& call : results.calls) {
    Json& entry = json["results"].emplace_back(call_json(call));
    entry["outcome"] = name(call.outcome);
    entry["comparison"] = call.comparison ? comparison_json(*call.comparison) : Json();
    entry["problem"] = call.comparison ? Json() : Json(call.problem);
  }
  return format_json(json);
}

std::string verdict_json_report(const Results& results) {
  Json json;
  json["verdict"] = verdict_json(results.verdict);
  for (const Result& call : results.calls) {
    Json& entry = json["results"].emplace_back(call_json(call));
    entry["problem"] = call.verdict.outputs == 0 ? Json(call.problem) : Json();
  }
  return format_json(json);
}

}  // namespace linsparse::files
