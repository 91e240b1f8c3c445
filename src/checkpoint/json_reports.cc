// The reports as JSON. What is unknown, or does not apply, is null.
#include "io/json_document.h"
#include "linsparse/files/checkpoint_reports.h"

namespace linsparse::files {
namespace {

using rapidjson::Value;

Value number(std::optional<Index> size) { return size ? Value(std::int64_t{*size}) : Value(); }

Value size_json(Index size, JsonPool& /*pool*/) { return number(size); }

Value fault_json(const Fault& fault, JsonPool& pool) {
  Value object(rapidjson::kObjectType);
  object.AddMember("file", optional_json(fault.file, pool), pool);
  object.AddMember("tensor", optional_json(fault.tensor, pool), pool);
  object.AddMember("block", number(fault.block), pool);
  object.AddMember("message", optional_json(fault.message, pool), pool);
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

void add_summary(const Summary& summary, rapidjson::Document& json) {
  JsonPool& pool = json.GetAllocator();
  json.AddMember("quant_type", optional_json(summary.quant_type, pool), pool);
  json.AddMember("layout", optional_json(name(summary.layout), pool), pool);
  json.AddMember("tp", summary.tp, pool);
  json.AddMember("faults", array_json(summary.faults, pool, fault_json), pool);
  json.AddMember("notes", array_json(summary.notes, pool, optional_json), pool);
}

}  // namespace

std::string json_report(const Inspection& inspection) {
  rapidjson::Document json(rapidjson::kObjectType);
  JsonPool& pool = json.GetAllocator();
  add_summary(inspection, json);
  json.AddMember("architecture", optional_json(inspection.architecture, pool), pool);
  json.AddMember("runtime", optional_json(inspection.runtime, pool), pool);
  json.AddMember("flags", optional_json(inspection.flags, pool), pool);
  json.AddMember("advice", optional_json(inspection.advice, pool), pool);
  json.AddMember("other_chip", inspection.other_chip, pool);
  json.AddMember("card_bytes", array_json(inspection.card_bytes, pool, size_json), pool);
  json.AddMember("float_layers", array_json(inspection.float_layers, pool, optional_json), pool);
  json.AddMember("outside_limits", array_json(inspection.outside_limits, pool, limits_json), pool);
  json.AddMember("layers", array_json(inspection.layers, pool, layer_json), pool);
  return json_text(json);
}

std::string json_report(const Verification& verification) {
  rapidjson::Document json(rapidjson::kObjectType);
  JsonPool& pool = json.GetAllocator();
  json.AddMember("ok", verification.ok(), pool);
  add_summary(verification, json);
  json.AddMember("skipped", array_json(verification.skipped, pool, optional_json), pool);
  json.AddMember("tensors", number(verification.tensors), pool);
  json.AddMember("blocks", number(verification.blocks), pool);
  json.AddMember("against", optional_json(verification.against.value_or("").string(), pool), pool);
  json.AddMember("compared", number(verification.compared), pool);
  return json_text(json);
}

}  // namespace linsparse::files
