// The reports as JSON. What is unknown, or does not apply, is null.
#include "io/formats/json_document.h"
#include "linsparse/files/checkpoint_reports.h"

namespace linsparse::files {
namespace {

using rapidjson::Value;

Value number(std::optional<Index> size) { return size ? Value(std::int64_t{*size}) : Value(); }

Value size_json(Index size, JsonPool& /*pool*/) { return number(size); }

Value diagnostic_json(const Diagnostic& diagnostic, JsonPool& pool) {
  Value object(rapidjson::kObjectType);
  object.AddMember("severity", optional_json(name(diagnostic.severity), pool), pool);
  object.AddMember("code", optional_json(diagnostic.code, pool), pool);
  object.AddMember("checkpoint", optional_json(diagnostic.checkpoint.string(), pool), pool);
  object.AddMember("file", optional_json(diagnostic.file, pool), pool);
  object.AddMember("tensor", optional_json(diagnostic.tensor, pool), pool);
  object.AddMember("block", number(diagnostic.block), pool);
  object.AddMember("message", optional_json(diagnostic.message, pool), pool);
  return object;
}

Value limits_json(const OutsideLimits& layer, JsonPool& pool) {
  Value object(rapidjson::kObjectType);
  object.AddMember("name", optional_json(layer.name, pool), pool);
  object.AddMember("n", number(layer.n), pool);
  object.AddMember("k", number(layer.k), pool);
  object.AddMember("reason", optional_json(layer.reason, pool), pool);
  return object;
}

Value layer_json(const LayerInfo& layer, JsonPool& pool) {
  Value object(rapidjson::kObjectType);
  object.AddMember("name", optional_json(layer.name, pool), pool);
  object.AddMember("rank", layer.rank, pool);
  object.AddMember("dtype", optional_json(name(layer.dtype), pool), pool);
  object.AddMember("n", number(layer.n), pool);
  object.AddMember("k", number(layer.k), pool);
  object.AddMember("compressed", layer.compressed, pool);
  object.AddMember("stored_bytes", number(layer.stored_bytes), pool);
  object.AddMember("blocks", number(layer.blocks), pool);
  object.AddMember("raw_blocks", number(layer.raw_blocks), pool);
  return object;
}

Value target_json(const Loading::Target& target, JsonPool& pool) {
  Value object(rapidjson::kObjectType);
  object.AddMember("layout", optional_json(name(target.layout), pool), pool);
  object.AddMember("tp", array_json(target.tp, pool, size_json), pool);
  return object;
}

Value change_json(const Conversion::Change& change, JsonPool& pool) {
  Value pair(rapidjson::kArrayType);
  pair.PushBack(string_json(change.name, pool), pool).PushBack(string_json(change.how, pool), pool);
  return pair;
}

void add_summary(const Summary& summary, rapidjson::Document& json) {
  JsonPool& pool = json.GetAllocator();
  json.AddMember("quant_type", optional_json(summary.quant_type, pool), pool);
  json.AddMember("layout", optional_json(name(summary.layout), pool), pool);
  json.AddMember("tp", summary.tp, pool);
  json.AddMember("faults", array_json(summary.faults, pool, diagnostic_json), pool);
  json.AddMember("notes", array_json(summary.notes, pool, diagnostic_json), pool);
}

}  // namespace

std::string to_json(const Inspection& inspection) {
  rapidjson::Document json(rapidjson::kObjectType);
  JsonPool& pool = json.GetAllocator();
  add_summary(inspection, json);
  json.AddMember("architecture", optional_json(inspection.architecture, pool), pool);
  json.AddMember("runtime", optional_json(inspection.runtime, pool), pool);
  json.AddMember("flags", optional_json(inspection.flags, pool), pool);
  json.AddMember("advice", optional_json(inspection.advice, pool), pool);
  json.AddMember("conversions", array_json(inspection.conversions, pool, target_json), pool);
  json.AddMember("command", optional_json(inspection.command, pool), pool);
  json.AddMember("other_chip", inspection.other_chip, pool);
  json.AddMember("card_bytes", array_json(inspection.card_bytes, pool, size_json), pool);
  json.AddMember("float_layers", array_json(inspection.float_layers, pool, optional_json), pool);
  json.AddMember("outside_limits", array_json(inspection.outside_limits, pool, limits_json), pool);
  json.AddMember("layers", array_json(inspection.layers, pool, layer_json), pool);
  return json_text(json);
}

std::string to_json(const Verification& verification) {
  rapidjson::Document json(rapidjson::kObjectType);
  JsonPool& pool = json.GetAllocator();
  json.AddMember("passed", verification.passed(), pool);
  add_summary(verification, json);
  json.AddMember("skipped", array_json(verification.skipped, pool, optional_json), pool);
  json.AddMember("tensors", number(verification.tensors), pool);
  json.AddMember("blocks", number(verification.blocks), pool);
  json.AddMember("against", optional_json(verification.against.value_or("").string(), pool), pool);
  json.AddMember("compared", number(verification.compared), pool);
  return json_text(json);
}

std::string to_json(const Conversion& conversion) {
  rapidjson::Document json(rapidjson::kObjectType);
  JsonPool& pool = json.GetAllocator();
  json.AddMember("target", string_json(conversion.target.string(), pool), pool);
  json.AddMember("layers", number(conversion.layers), pool);
  json.AddMember("dense_bytes", number(conversion.dense_bytes), pool);
  json.AddMember("compressed_bytes", number(conversion.compressed_bytes), pool);
  json.AddMember("dropped", array_json(conversion.dropped, pool, change_json), pool);
  json.AddMember("rounded", array_json(conversion.rounded, pool, change_json), pool);
  json.AddMember("left_out", array_json(conversion.left_out, pool, string_json), pool);
  json.AddMember("links", array_json(conversion.links, pool, change_json), pool);
  json.AddMember("cured", array_json(conversion.cured, pool, diagnostic_json), pool);
  json.AddMember("notes", array_json(conversion.notes, pool, diagnostic_json), pool);
  return json_text(json);
}

}  // namespace linsparse::files
