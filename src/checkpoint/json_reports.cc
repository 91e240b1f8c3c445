// The reports as JSON. What is unknown, or does not apply, is null.
#include "io/json_document.h"
#include "linsparse/files/checkpoint_reports.h"

namespace linsparse::files {
namespace {

using rapidjson::Value;
using Memory = rapidjson::Document::AllocatorType;

Value word(std::string_view characters, Memory& memory) {
  return characters.empty() ? Value() : Value(characters.data(), characters.size(), memory);
}

Value number(std::optional<Index> size) { return size ? Value(std::int64_t{*size}) : Value(); }

Value to_value(Index size, Memory& /*memory*/) { return number(size); }
Value to_value(const std::string& line, Memory& memory) { return word(line, memory); }

Value to_value(const Fault& fault, Memory& memory) {
  Value object(rapidjson::kObjectType);
  object.AddMember("file", word(fault.file, memory), memory);
  object.AddMember("tensor", word(fault.tensor, memory), memory);
  object.AddMember("block", number(fault.block), memory);
  object.AddMember("message", word(fault.message, memory), memory);
  return object;
}

Value to_value(const OutsideLimits& layer, Memory& memory) {
  Value object(rapidjson::kObjectType);
  object.AddMember("name", word(layer.name, memory), memory);
  object.AddMember("n", number(layer.n), memory);
  object.AddMember("k", number(layer.k), memory);
  object.AddMember("reason", word(layer.reason, memory), memory);
  return object;
}

Value to_value(const LayerInfo& layer, Memory& memory) {
  Value object(rapidjson::kObjectType);
  object.AddMember("name", word(layer.name, memory), memory);
  object.AddMember("rank", layer.rank, memory);
  object.AddMember("dtype", word(name(layer.dtype), memory), memory);
  object.AddMember("n", number(layer.n), memory);
  object.AddMember("k", number(layer.k), memory);
  object.AddMember("compressed", layer.compressed, memory);
  object.AddMember("stored_bytes", number(layer.stored_bytes), memory);
  object.AddMember("blocks", number(layer.blocks), memory);
  object.AddMember("raw_blocks", number(layer.raw_blocks), memory);
  return object;
}

template <class Item>
Value list(const std::vector<Item>& items, Memory& memory) {
  Value array(rapidjson::kArrayType);
  for (const Item& item : items) array.PushBack(to_value(item, memory), memory);
  return array;
}

void add_summary(const Summary& summary, rapidjson::Document& json) {
  Memory& memory = json.GetAllocator();
  json.AddMember("quant_type", word(summary.quant_type, memory), memory);
  json.AddMember("layout", word(name(summary.layout), memory), memory);
  json.AddMember("tp", summary.tp, memory);
  json.AddMember("faults", list(summary.faults, memory), memory);
  json.AddMember("notes", list(summary.notes, memory), memory);
}

}  // namespace

std::string json_report(const Inspection& inspection) {
  rapidjson::Document json(rapidjson::kObjectType);
  Memory& memory = json.GetAllocator();
  add_summary(inspection, json);
  json.AddMember("architecture", word(inspection.architecture, memory), memory);
  json.AddMember("runtime", word(inspection.runtime, memory), memory);
  json.AddMember("flags", word(inspection.flags, memory), memory);
  json.AddMember("advice", word(inspection.advice, memory), memory);
  json.AddMember("other_chip", inspection.other_chip, memory);
  json.AddMember("card_bytes", list(inspection.card_bytes, memory), memory);
  json.AddMember("float_layers", list(inspection.float_layers, memory), memory);
  json.AddMember("outside_limits", list(inspection.outside_limits, memory), memory);
  json.AddMember("layers", list(inspection.layers, memory), memory);
  return json_text(json);
}

std::string json_report(const Verification& verification) {
  rapidjson::Document json(rapidjson::kObjectType);
  Memory& memory = json.GetAllocator();
  json.AddMember("ok", verification.ok(), memory);
  add_summary(verification, json);
  json.AddMember("skipped", list(verification.skipped, memory), memory);
  json.AddMember("tensors", number(verification.tensors), memory);
  json.AddMember("blocks", number(verification.blocks), memory);
  json.AddMember("against", word(verification.against.value_or("").string(), memory), memory);
  json.AddMember("compared", number(verification.compared), memory);
  return json_text(json);
}

}  // namespace linsparse::files
