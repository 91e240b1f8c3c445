#include <rapidjson/writer.h>

#include <limits>
#include <utility>

#include "io/formats/dtypes.h"
#include "io/formats/json_document.h"
#include "io/formats/safetensors.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

using HeaderWriter = rapidjson::Writer<rapidjson::StringBuffer>;

constexpr Index kHeaderAlignment = 64;

void start_header(HeaderWriter& writer, const Metadata& metadata) {
  writer.StartObject();
  if (metadata.empty()) return;
  writer.Key(kSafetensorsMetadataKey);
  writer.StartObject();
  for (const auto& [key, value] : metadata) {
    writer.String(key);
    writer.String(value);
  }
  writer.EndObject();
}

void write_entry(HeaderWriter& writer, const std::string& name, const TensorEntry& entry) {
  const auto write_sizes = [&](const char* key, const Shape& sizes) {
    writer.Key(key);
    writer.StartArray();
    for (const Index size : sizes) writer.Int64(size);
    writer.EndArray();
  };
  writer.String(name);
  writer.StartObject();
  write_sizes("data_offsets", {entry.offset, entry.offset + entry.size});
  writer.Key("dtype");
  writer.String(std::string(spell(entry.dtype, Spelling::safetensors)));
  write_sizes("shape", entry.shape);
  writer.EndObject();
}

// With the longest numbers that there can be, to measure a header.
TensorEntry longest_entry(const PlannedTensor& tensor) {
  constexpr Index kFarthest = std::numeric_limits<Index>::max() / 2;
  return {tensor.dtype, tensor.shape.value_or(Shape{kFarthest}), kFarthest, 0};
}

}  // namespace

SafetensorsWriter::SafetensorsWriter(const Path& path, const std::vector<PlannedTensor>& plan,
                                     Metadata metadata, Permissions most)
    : file_(path, most), metadata_(std::move(metadata)) {
  for (const Index width : {8, 4, 2, 1}) {
    for (const PlannedTensor& tensor : plan) {
      if (item_size(tensor.dtype) != width) continue;
      const auto [place, is_new] = slots_.try_emplace(tensor.name);
      if (!is_new || tensor.name == kSafetensorsMetadataKey ||
          (!tensor.shape && item_bits(tensor.dtype) != 8)) {
        fail_at({file_.name(), tensor.name}, Status::invalid_param,
                "expected a new name, and a shape or a type of one byte");
      }
      Slot& slot = place->second;
      slot.open_ended = !tensor.shape;
      if (slot.open_ended) {
        slot.entry = longest_entry(tensor);
      } else {
        slot.entry = {tensor.dtype, *tensor.shape, data_size_,
                      byte_count(tensor.dtype, *tensor.shape, file_.name().native(), tensor.name)};
        data_size_ += slot.entry.size;
      }
    }
  }
  std::string longest = header();
  data_start_ =
      round_up(kSafetensorsLengthBytes + static_cast<Index>(longest.size()), kHeaderAlignment);
  longest.resize(data_start_ - kSafetensorsLengthBytes, ' ');
  try {
    parse_json_document(longest, file_.name());
  } catch (const Error& error) {
    fail_at(error.place(), error.status(), "its header could not be read back: {}", error.cause());
  }
}

Index SafetensorsWriter::count_fitting(Span<const PlannedTensor> plan, const Metadata& metadata) {
  rapidjson::StringBuffer buffer;
  HeaderWriter writer(buffer);
  start_header(writer, metadata);
  Index values = 2 + static_cast<Index>(metadata.size());
  for (Index i = 0; i < plan.size(); ++i) {
    const TensorEntry entry = longest_entry(plan[i]);
    write_entry(writer, plan[i].name, entry);
    // The object, its type, two lists and two offsets.
    values += 6 + static_cast<Index>(entry.shape.size());
    if (values > kMaxJsonValues || buffer.GetSize() + kHeaderAlignment > kMaxJsonBytes) return i;
  }
  return plan.size();
}

std::string SafetensorsWriter::header() const {
  rapidjson::StringBuffer buffer;
  HeaderWriter writer(buffer);
  start_header(writer, metadata_);
  for (const auto& [key, slot] : slots_) write_entry(writer, key, slot.entry);
  writer.EndObject();
  return {buffer.GetString(), buffer.GetSize()};
}

void SafetensorsWriter::append(std::string_view tensor_name, Bytes bytes) {
  const auto refuse = [&](std::string_view reason) {
    fail_at({file_.name(), std::string(tensor_name)}, Status::invalid_param, "{}", reason);
  };
  const auto place = slots_.find(tensor_name);
  if (place == slots_.end()) refuse("is not in the plan");
  Slot& slot = place->second;
  TensorEntry& entry = slot.entry;
  if (slot.open_ended) {
    if (slot.written == 0) entry.offset = data_size_;
    if (entry.offset + entry.size != data_size_) refuse("cannot grow once another has followed it");
    entry.size += bytes.size();
    entry.shape = {entry.size};
    data_size_ += bytes.size();
  }
  if (bytes.size() > entry.size - slot.written) refuse("was given more bytes than its shape holds");
  file_.write_at(data_start_ + entry.offset + slot.written, bytes);
  slot.written += bytes.size();
}

void SafetensorsWriter::commit() {
  for (const auto& [key, slot] : slots_) {
    if (slot.written != slot.entry.size || (slot.open_ended && slot.written == 0)) {
      fail_at({file_.name(), key}, Status::invalid_param, "is incomplete, with {} bytes written",
              slot.written);
    }
  }
  std::string start = std::string(kSafetensorsLengthBytes, '\0') + header();
  start.resize(data_start_, ' ');
  write_word<std::uint64_t>(start.data(), data_start_ - kSafetensorsLengthBytes);
  file_.write(start);
  file_.commit();
}

void save_safetensors(const Path& path, const std::map<std::string, Tensor>& tensors,
                      const Metadata& metadata) {
  std::vector<PlannedTensor> plan;
  plan.reserve(tensors.size());
  for (const auto& [key, tensor] : tensors) plan.push_back({key, tensor.dtype(), tensor.shape()});
  SafetensorsWriter writer(path, plan, metadata);
  for (const auto& [key, tensor] : tensors) writer.append(key, tensor.bytes());
  writer.commit();
}

}  // namespace linsparse::files
