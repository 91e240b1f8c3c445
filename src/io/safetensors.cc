#include "io/safetensors.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "io/input.h"
#include "io/json.h"
#include "io/scan.h"
#include "linsparse/printable.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr Index kLengthBytes = 8;
constexpr const char* kMetadataKey = "__metadata__";

std::string tensor_source(std::string_view file_name, std::string_view tensor_name) {
  return text("{}:{}", file_name, excerpt(tensor_name));
}

Shape read_sizes(const Json& fields, const char* key, const std::string& source) {
  const auto is_size = [](const Json& size) {
    return size.is_number_unsigned() && size.get<Index>() >= 0;
  };
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_size)) {
    fail(Status::invalid_file, "{}: expected \"{}\" to be a list of sizes", source, key);
  }
  return list->get<Shape>();
}

// Its offset still counts from the start of the data.
TensorEntry read_entry(const Json& fields, const std::string& source) {
  const auto type = fields.find("dtype");
  if (type == fields.end() || !type->is_string()) {
    fail(Status::invalid_file, "{}: expected an object with a \"dtype\"", source);
  }
  const auto& spelling = type->get_ref<const std::string&>();
  const std::optional<Dtype> dtype = find_dtype(spelling, Spelling::safetensors);
  if (!dtype) {
    fail(Status::invalid_tensor_ini_match, "{}: unknown dtype \"{}\"", source, excerpt(spelling));
  }
  const Shape shape = read_sizes(fields, "shape", source);
  const Index size = byte_count(*dtype, shape, source);
  const Shape offsets = read_sizes(fields, "data_offsets", source);
  if (offsets.size() != 2 || offsets[1] - offsets[0] != size) {
    fail(Status::invalid_file, "{}: expected two data_offsets {} bytes apart for {} {}, found {}",
         source, size, name(*dtype), to_string(shape), excerpt(to_string(offsets)));
  }
  return {*dtype, shape, offsets[0], size};
}

Metadata read_metadata(const Json& fields, const std::string& name) {
  if (fields.is_null()) return {};
  if (!fields.is_object() ||
      !std::all_of(fields.begin(), fields.end(), [](const Json& v) { return v.is_string(); })) {
    fail(Status::invalid_file, "{}: expected {} to map names to strings", name, kMetadataKey);
  }
  return fields.get<Metadata>();
}

// The format allows neither gaps nor overlaps, so a file cannot claim more data than it holds.
void check_tiling(const Safetensors::Entries& entries, Index start, Index end,
                  const std::string& name) {
  std::vector<std::tuple<Index, Index, const std::string*>> ranges;
  for (const auto& [key, entry] : entries) ranges.emplace_back(entry.offset, entry.size, &key);
  std::sort(ranges.begin(), ranges.end());
  Index next = start;
  for (const auto& [offset, size, key] : ranges) {
    if (offset != next) {
      fail(Status::invalid_file, "{}: expected its data at offset {}, found {}: tensors {}",
           tensor_source(name, *key), next - start, offset - start,
           offset < next ? "overlap" : "leave a gap");
    }
    next += size;
  }
  if (next != end) {
    fail(Status::invalid_file, "{}: {} bytes follow the last tensor", name, end - next);
  }
}

}  // namespace

Safetensors::Safetensors(const Path& path) {
  const InputFile file(path);
  file_ = file.bytes();
  name_ = file.name();
  read_header();
}

Safetensors::Safetensors(Blob file, std::string name)
    : file_(std::move(file)), name_(std::move(name)) {
  read_header();
}

void Safetensors::read_header() {
  if (starts_with(file_.chars(), "version https://git-lfs")) {
    fail(Status::invalid_file, "{}: is a Git LFS pointer, not the weights; run `git lfs pull`",
         name_);
  }
  if (file_.size() < kLengthBytes) {
    fail(Status::invalid_file, "{}: expected a safetensors file, found only {} bytes", name_,
         file_.size());
  }
  const auto length = read_word<std::uint64_t>(file_.data());
  if (length > static_cast<std::uint64_t>(file_.size() - kLengthBytes)) {
    fail(Status::invalid_file,
         "{}: claims a header of {} bytes, but has {} in all; it is cut short or not safetensors",
         name_, length, file_.size());
  }
  const Blob header_bytes = file_.slice(kLengthBytes, static_cast<Index>(length));
  const Json header = parse_json(header_bytes.chars(), name_);
  header_bytes.drop_pages();
  if (!header.is_object()) fail(Status::invalid_file, "{}: the header is no JSON object", name_);

  const Index start = kLengthBytes + header_bytes.size();
  for (const auto& [key, fields] : header.get_ref<const Json::object_t&>()) {
    if (key == kMetadataKey) {
      metadata_ = read_metadata(fields, name_);
      continue;
    }
    const std::string source = tensor_source(name_, key);
    TensorEntry entry = read_entry(fields, source);
    if (entry.offset + entry.size > file_.size() - start) {
      fail(Status::invalid_file, "{}: its data ends at offset {}, but the file is cut short at {}",
           source, entry.offset + entry.size, file_.size() - start);
    }
    entry.offset += start;
    entries_.emplace_hint(entries_.end(), key, std::move(entry));
  }
  check_tiling(entries_, start, file_.size(), name_);
}

const TensorEntry& Safetensors::entry(std::string_view tensor_name) const {
  const auto found = entries_.lower_bound(tensor_name);
  if (found != entries_.end() && found->first == tensor_name) return found->second;
  std::string hint;
  if (!entries_.empty()) {
    const auto nearest = found == entries_.end() ? std::prev(found) : found;
    hint = text("; it has {}, such as \"{}\"", entries_.size(), excerpt(nearest->first));
  }
  fail(Status::invalid_file, "{}: no tensor is named \"{}\"{}", name_, excerpt(tensor_name), hint);
}

Blob Safetensors::bytes(std::string_view tensor_name) const {
  const TensorEntry& found = entry(tensor_name);
  return file_.slice(found.offset, found.size);
}

Tensor Safetensors::tensor(std::string_view tensor_name) const {
  const TensorEntry& found = entry(tensor_name);
  return {found.dtype, found.shape, file_.slice(found.offset, found.size),
          tensor_source(name_, tensor_name)};
}

SafetensorsWriter::SafetensorsWriter(const Path& path, const std::vector<PlannedTensor>& plan,
                                     Metadata metadata)
    : file_(path), metadata_(std::move(metadata)) {
  for (const Index width : {8, 4, 2, 1}) {
    for (const PlannedTensor& tensor : plan) {
      if (item_size(tensor.dtype) != width) continue;
      const std::string source = tensor_source(file_.name(), tensor.name);
      const auto [place, is_new] = slots_.try_emplace(tensor.name);
      if (!is_new || tensor.name == kMetadataKey || (!tensor.shape && width != 1)) {
        fail(Status::invalid_param, "{}: expected a new name, and a shape or a type of one byte",
             source);
      }
      Slot& slot = place->second;
      slot.open_ended = !tensor.shape;
      if (slot.open_ended) {
        // For now the longest numbers that there can be, to measure the header.
        constexpr Index kFarthest = std::numeric_limits<Index>::max() / 2;
        slot.entry = {tensor.dtype, {kFarthest}, kFarthest, 0};
      } else {
        slot.entry = {tensor.dtype, *tensor.shape, data_size_,
                      byte_count(tensor.dtype, *tensor.shape, source)};
        data_size_ += slot.entry.size;
      }
    }
  }
  data_start_ = round_up(kLengthBytes + static_cast<Index>(header().size()), 64);
  if (data_start_ - kLengthBytes > kMaxJsonBytes) {
    fail(Status::invalid_file, "{}: its header would be past the limit of {} bytes", file_.name(),
         kMaxJsonBytes);
  }
}

std::string SafetensorsWriter::header() const {
  Json header = Json::object();
  if (!metadata_.empty()) header[kMetadataKey] = metadata_;
  for (const auto& [key, slot] : slots_) {
    const TensorEntry& entry = slot.entry;
    Json& fields = header[key];
    fields["dtype"] = std::string(spell(entry.dtype, Spelling::safetensors));
    fields["shape"] = entry.shape;
    fields["data_offsets"] = Shape{entry.offset, entry.offset + entry.size};
  }
  return header.dump();
}

void SafetensorsWriter::append(std::string_view tensor_name, Bytes bytes) {
  const auto refuse = [&](std::string_view reason) {
    fail(Status::invalid_param, "{}: {}", tensor_source(file_.name(), tensor_name), reason);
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
      fail(Status::invalid_param, "{}: is incomplete, with {} bytes written",
           tensor_source(file_.name(), key), slot.written);
    }
  }
  std::string start = std::string(kLengthBytes, '\0') + header();
  start.resize(data_start_, ' ');
  write_word<std::uint64_t>(start.data(), data_start_ - kLengthBytes);
  file_.write(start);
  file_.commit();
}

}  // namespace linsparse::files
