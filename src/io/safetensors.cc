#include "io/safetensors.h"

#include <rapidjson/writer.h>

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "io/input.h"
#include "io/json_document.h"
#include "io/scan.h"
#include "linsparse/printable.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr Index kLengthBytes = 8;
constexpr const char* kMetadataKey = "__metadata__";

Shape read_sizes(const rapidjson::Value& fields, const char* key, const Place& place) {
  const auto is_size = [](const auto& size) { return size.IsInt64() && size.GetInt64() >= 0; };
  const auto list = fields.FindMember(key);
  if (list == fields.MemberEnd() || !list->value.IsArray() ||
      !std::all_of(list->value.Begin(), list->value.End(), is_size)) {
    fail_at(place, Status::invalid_file, "expected \"{}\" to be a list of sizes", key);
  }
  Shape sizes;
  for (const rapidjson::Value& size : list->value.GetArray()) sizes.push_back(size.GetInt64());
  return sizes;
}

// Its offset still counts from the start of the data.
TensorEntry read_entry(const rapidjson::Value& fields, const Place& place) {
  if (!fields.IsObject() || !fields.HasMember("dtype") || !fields["dtype"].IsString()) {
    fail_at(place, Status::invalid_file, "expected an object with a \"dtype\"");
  }
  const std::string_view spelling = json_string(fields["dtype"]);
  const std::optional<Dtype> dtype = find_dtype(spelling, Spelling::safetensors);
  if (!dtype) {
    fail_at(place, Status::invalid_tensor_ini_match, "unknown dtype \"{}\"", excerpt(spelling));
  }
  const Shape shape = read_sizes(fields, "shape", place);
  const Index size = byte_count(*dtype, shape, place.file, place.tensor);
  const Shape offsets = read_sizes(fields, "data_offsets", place);
  if (offsets.size() != 2 || offsets[1] - offsets[0] != size) {
    fail_at(place, Status::invalid_file,
            "expected two data_offsets {} bytes apart for {} {}, found {}", size, name(*dtype),
            to_string(shape), excerpt(to_string(offsets)));
  }
  return {*dtype, shape, offsets[0], size};
}

Metadata read_metadata(const rapidjson::Value& fields, const Path& path) {
  if (fields.IsNull()) return {};
  const auto is_text = [](const auto& member) { return member.value.IsString(); };
  if (!fields.IsObject() || !std::all_of(fields.MemberBegin(), fields.MemberEnd(), is_text)) {
    fail_at({path}, Status::invalid_file, "expected {} to map names to strings", kMetadataKey);
  }
  Metadata metadata;
  for (const auto& [key, value] : fields.GetObject()) {
    metadata.emplace(json_string(key), json_string(value));
  }
  return metadata;
}

// The format allows neither gaps nor overlaps, so a file cannot claim more data than it holds.
void check_tiling(const Safetensors::Entries& entries, Index start, Index end, const Path& name) {
  std::vector<std::tuple<Index, Index, const std::string*>> ranges;
  for (const auto& [key, entry] : entries) ranges.emplace_back(entry.offset, entry.size, &key);
  std::sort(ranges.begin(), ranges.end());
  Index next = start;
  for (const auto& [offset, size, key] : ranges) {
    if (offset != next) {
      fail_at({name, *key}, Status::invalid_file,
              "expected its data at offset {}, found {}: tensors {}", next - start, offset - start,
              offset < next ? "overlap" : "leave a gap");
    }
    next += size;
  }
  if (next != end) {
    fail_at({name}, Status::invalid_file, "{} bytes follow the last tensor", end - next);
  }
}

using HeaderWriter = rapidjson::Writer<rapidjson::StringBuffer>;

constexpr Index kHeaderAlignment = 64;

void start_header(HeaderWriter& writer, const Metadata& metadata) {
  writer.StartObject();
  if (metadata.empty()) return;
  writer.Key(kMetadataKey);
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

Safetensors::Safetensors(const Path& path) : Safetensors(InputFile(path).bytes(), path) {}

Safetensors::Safetensors(Blob file, Path path) : file_(std::move(file)), path_(std::move(path)) {
  if (starts_with(file_.chars(), "version https://git-lfs")) {
    fail_at({path_}, Status::invalid_file,
            "is a Git LFS pointer, not the weights; run `git lfs pull`");
  }
  if (file_.size() < kLengthBytes) {
    fail_at({path_}, Status::invalid_file, "expected a safetensors file, found only {} bytes",
            file_.size());
  }
  const auto length = read_word<std::uint64_t>(file_.data());
  if (length > static_cast<std::uint64_t>(file_.size() - kLengthBytes)) {
    fail_at({path_}, Status::invalid_file,
            "claims a header of {} bytes, but has {} in all; it is cut short or not safetensors",
            length, file_.size());
  }
  const Blob header_bytes = file_.slice(kLengthBytes, static_cast<Index>(length));
  const rapidjson::Document header = parse_json_document(header_bytes.chars(), path_);
  header_bytes.drop_pages();
  if (!header.IsObject()) fail_at({path_}, Status::invalid_file, "the header is no JSON object");

  const Index start = kLengthBytes + header_bytes.size();
  Place place{path_};
  for (const auto& [key, fields] : header.GetObject()) {
    place.tensor = json_string(key);
    if (place.tensor == kMetadataKey) {
      metadata_ = read_metadata(fields, path_);
      continue;
    }
    TensorEntry entry = read_entry(fields, place);
    if (entry.offset + entry.size > file_.size() - start) {
      fail_at(place, Status::invalid_file,
              "its data ends at offset {}, but the file is cut short at {}",
              entry.offset + entry.size, file_.size() - start);
    }
    entry.offset += start;
    entries_.emplace_hint(entries_.end(), place.tensor, std::move(entry));
  }
  check_tiling(entries_, start, file_.size(), path_);
}

const TensorEntry& Safetensors::entry(std::string_view tensor_name) const {
  const auto found = entries_.lower_bound(tensor_name);
  if (found != entries_.end() && found->first == tensor_name) return found->second;
  std::string hint;
  if (!entries_.empty()) {
    const auto nearest = found == entries_.end() ? std::prev(found) : found;
    hint = text("; it has {}, such as \"{}\"", entries_.size(), excerpt(nearest->first));
  }
  fail_at({path_}, Status::invalid_file, "no tensor is named \"{}\"{}", excerpt(tensor_name), hint);
}

Blob Safetensors::bytes(std::string_view tensor_name) const {
  const TensorEntry& found = entry(tensor_name);
  return file_.slice(found.offset, found.size);
}

Tensor Safetensors::tensor(std::string_view tensor_name) const {
  const TensorEntry& found = entry(tensor_name);
  return {found.dtype, found.shape, file_.slice(found.offset, found.size), path_,
          std::string(tensor_name)};
}

SafetensorsWriter::SafetensorsWriter(const Path& path, const std::vector<PlannedTensor>& plan,
                                     Metadata metadata, Permissions most)
    : file_(path, most), metadata_(std::move(metadata)) {
  for (const Index width : {8, 4, 2, 1}) {
    for (const PlannedTensor& tensor : plan) {
      if (item_size(tensor.dtype) != width) continue;
      const auto [place, is_new] = slots_.try_emplace(tensor.name);
      if (!is_new || tensor.name == kMetadataKey ||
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
  data_start_ = round_up(kLengthBytes + static_cast<Index>(longest.size()), kHeaderAlignment);
  longest.resize(data_start_ - kLengthBytes, ' ');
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
  std::string start = std::string(kLengthBytes, '\0') + header();
  start.resize(data_start_, ' ');
  write_word<std::uint64_t>(start.data(), data_start_ - kLengthBytes);
  file_.write(start);
  file_.commit();
}

}  // namespace linsparse::files
