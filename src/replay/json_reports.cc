// The fields are described in docs/testing.md and docs/devices.md.
#include <cmath>

#include "io/formats/json_document.h"
#include "linsparse/files/results.h"
#include "replay/reports.h"
#include "support/text.h"
#include "testing/comparing.h"

namespace linsparse::files {
namespace {

using rapidjson::Value;

Value shape_json(const Shape& shape, JsonPool& pool) {
  return array_json(shape, pool, [](std::int64_t size, JsonPool&) { return Value(size); });
}

Value half_json(std::int32_t bits) {
  const auto value = static_cast<float>(from_bits(static_cast<std::uint16_t>(bits)));
  return std::isfinite(value) ? Value(value) : Value();
}

Value mismatch_json(const Comparison& comparison, const Mismatch& mismatch, JsonPool& pool) {
  Value json(rapidjson::kObjectType);
  json.AddMember("position", shape_json(testing::position(comparison, mismatch), pool), pool);
  if (comparison.type == Comparison::Type::float16) {
    json.AddMember("actual", half_json(mismatch.actual), pool)
        .AddMember("expected", half_json(mismatch.expected), pool)
        .AddMember("actual_bits", string_json(text("0x{:04X}", mismatch.actual), pool), pool)
        .AddMember("expected_bits", string_json(text("0x{:04X}", mismatch.expected), pool), pool);
  } else {
    json.AddMember("actual", mismatch.actual, pool).AddMember("expected", mismatch.expected, pool);
  }
  json.AddMember("ulps", mismatch.ulps ? Value(*mismatch.ulps) : Value(), pool);
  return json;
}

Value comparison_json(const Comparison& comparison, JsonPool& pool) {
  Value histogram(rapidjson::kObjectType);
  for (const auto& [range, count] : comparison.histogram) {
    histogram.AddMember(string_json(range, pool), Value(count), pool);
  }
  Value map;
  if (comparison.mismatches > 0) {
    map.SetObject()
        .AddMember("cell", shape_json({comparison.map.cell_rows, comparison.map.cell_cols}, pool),
                   pool)
        .AddMember("lines", array_json(comparison.map.lines, pool, string_json), pool);
  }
  const auto placed = [&](const Mismatch& mismatch, JsonPool&) {
    return mismatch_json(comparison, mismatch, pool);
  };
  Value json(rapidjson::kObjectType);
  json.AddMember("passed", comparison.passed, pool)
      .AddMember("tolerance", string_json(to_string(comparison.tolerance), pool), pool)
      .AddMember("shape", shape_json(comparison.shape, pool), pool)
      .AddMember("elements", comparison.elements, pool)
      .AddMember("differing", comparison.differing, pool)
      .AddMember("mismatches", comparison.mismatches, pool)
      .AddMember("histogram", histogram, pool)
      .AddMember("first", array_json(comparison.first, pool, placed), pool)
      .AddMember("worst", array_json(comparison.worst, pool, placed), pool)
      .AddMember("map", map, pool)
      .AddMember("other_layout", optional_json(comparison.other_layout, pool), pool);
  if (comparison.tolerance.kind == Tolerance::Kind::atb) {
    json.AddMember("error_balance", comparison.error_balance, pool);
  }
  return json;
}

Value numerics_json(const Numerics& numerics, JsonPool& pool) {
  Value json(rapidjson::kObjectType);
  json.AddMember("model", string_json(name(numerics.model), pool), pool)
      .AddMember("scale_bits", numerics.scale_bits, pool)
      .AddMember("accumulator", string_json(name(numerics.accumulator), pool), pool)
      .AddMember("overflow", string_json(name(numerics.effective_overflow()), pool), pool)
      .AddMember("text", string_json(to_string(numerics), pool), pool)
      .AddMember("options", string_json("--numerics " + to_string(numerics), pool), pool);
  return json;
}

Value candidate_json(const Candidate& candidate, JsonPool& pool) {
  Value json = numerics_json(candidate.numerics, pool);
  json.AddMember("mismatches", candidate.mismatches, pool)
      .AddMember("untested", candidate.untested, pool);
  return json;
}

Value verdict_json(const Verdict& verdict, JsonPool& pool) {
  Value json(rapidjson::kObjectType);
  json.AddMember("outputs", verdict.outputs, pool)
      .AddMember("decided", verdict.decided(), pool)
      .AddMember("summary", string_json(summary(verdict), pool), pool)
      .AddMember("other_layout", optional_json(verdict.other_layout, pool), pool)
      .AddMember("exact", array_json(verdict.exact(), pool, numerics_json), pool)
      .AddMember("candidates", array_json(verdict.candidates, pool, candidate_json), pool);
  return json;
}

/// What every report says about a call.
Value call_json(const Result& call, std::string_view problem, JsonPool& pool) {
  Value json(rapidjson::kObjectType);
  json.AddMember("name", string_json(call.name, pool), pool)
      .AddMember("explained_by",
                 optional_json(call.verdict.outputs == 0 ? "" : summary(call.verdict), pool), pool)
      .AddMember("problem", optional_json(problem, pool), pool);
  return json;
}

Value weights_json(const WeightSource& source, JsonPool& pool) {
  Value json(rapidjson::kObjectType);
  json.AddMember("passed", source.passed(), pool)
      .AddMember("expected_rank", source.expected_rank, pool)
      .AddMember("rank", source.rank ? Value(*source.rank) : Value(), pool)
      .AddMember("layer", optional_json(source.layer, pool), pool)
      .AddMember("differing", array_json(source.differing, pool, string_json), pool);
  return json;
}

Value judged_json(const Result& call, JsonPool& pool) {
  Value json = call_json(call, call.problem, pool);
  json.AddMember("outcome", string_json(name(call.outcome), pool), pool)
      .AddMember("comparison", call.comparison ? comparison_json(*call.comparison, pool) : Value(),
                 pool)
      .AddMember("weights", call.weights ? weights_json(*call.weights, pool) : Value(), pool);
  return json;
}

Value identified_json(const Result& call, JsonPool& pool) {
  return call_json(call, call.verdict.outputs == 0 ? call.problem : "", pool);
}

Value skipped_json(const Skipped& skipped, JsonPool& pool) {
  Value json(rapidjson::kObjectType);
  json.AddMember("name", string_json(skipped.name, pool), pool)
      .AddMember("kind", string_json(skipped.kind, pool), pool)
      .AddMember("reason", string_json(skipped.reason, pool), pool);
  return json;
}

}  // namespace

std::string to_json(const Comparison& comparison) {
  JsonPool pool;
  return json_text(comparison_json(comparison, pool));
}

std::string to_json(const Verdict& verdict) {
  JsonPool pool;
  return json_text(
      Value(rapidjson::kObjectType).AddMember("verdict", verdict_json(verdict, pool), pool));
}

std::string to_json(const Finding& finding) {
  JsonPool pool;
  return json_text(
      Value(rapidjson::kObjectType)
          .AddMember("passed", finding.passed(), pool)
          .AddMember("edited_inputs", array_json(finding.edited_inputs, pool, string_json), pool)
          .AddMember("comparison", comparison_json(finding.comparison, pool), pool)
          .AddMember("verdict", verdict_json(finding.verdict, pool), pool));
}

std::string to_json(const Results& results) {
  JsonPool pool;
  Value counts(rapidjson::kObjectType);
  counts.AddMember("passed", results.count(Outcome::passed), pool)
      .AddMember("failed", results.count(Outcome::failed), pool)
      .AddMember("error", results.count(Outcome::error), pool)
      .AddMember("skipped", static_cast<Index>(results.skipped.size()), pool);
  return json_text(
      Value(rapidjson::kObjectType)
          .AddMember("passed", results.passed(), pool)
          .AddMember("numerics", numerics_json(results.numerics, pool), pool)
          .AddMember("tolerance", string_json(to_string(results.tolerance), pool), pool)
          .AddMember("totals", counts, pool)
          .AddMember("verdict", verdict_json(results.verdict, pool), pool)
          .AddMember("results", array_json(results.calls, pool, judged_json), pool)
          .AddMember("skipped", array_json(results.skipped, pool, skipped_json), pool));
}

std::string verdict_json_report(const Results& results) {
  JsonPool pool;
  return json_text(
      Value(rapidjson::kObjectType)
          .AddMember("verdict", verdict_json(results.verdict, pool), pool)
          .AddMember("results", array_json(results.calls, pool, identified_json), pool)
          .AddMember("skipped", array_json(results.skipped, pool, skipped_json), pool));
}

}  // namespace linsparse::files
