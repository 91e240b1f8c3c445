#include "io/formats/safetensors.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "io/formats/dtypes.h"
#include "io/formats/json_document.h"
#include "io/system/input.h"
#include "support/arithmetic.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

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
    fail_at({path}, Status::invalid_file, "expected {} to map names to strings",
            kSafetensorsMetadataKey);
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

}  // namespace

Safetensors::Safetensors(const Path& path) : Safetensors(InputFile(path).bytes(), path) {}

Safetensors::Safetensors(Blob file, Path path) : file_(std::move(file)), path_(std::move(path)) {
  if (file_.size() < kSafetensorsLengthBytes) {
    fail_at({path_}, Status::invalid_file, "expected a safetensors file, found only {} bytes",
            file_.size());
  }
  const auto length = read_word<std::uint64_t>(file_.data());
  if (length > static_cast<std::uint64_t>(file_.size() - kSafetensorsLengthBytes)) {
    fail_at({path_}, Status::invalid_file,
            "claims a header of {} bytes, but has {} in all; it is cut short or not safetensors",
            length, file_.size());
  }
  const Blob header_bytes = file_.slice(kSafetensorsLengthBytes, static_cast<Index>(length));
  const rapidjson::Document header = parse_json_document(header_bytes.chars(), path_);
  header_bytes.drop_pages();
  if (!header.IsObject()) fail_at({path_}, Status::invalid_file, "the header is no JSON object");

  const Index start = kSafetensorsLengthBytes + header_bytes.size();
  Place place{path_};
  for (const auto& [key, fields] : header.GetObject()) {
    place.tensor = json_string(key);
    if (place.tensor == kSafetensorsMetadataKey) {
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

const TensorEntry& Safetensors::entry(std::string_view name) const {
  const auto found = entries_.lower_bound(name);
  if (found != entries_.end() && found->first == name) return found->second;
  std::string hint;
  if (!entries_.empty()) {
    const auto nearest = found == entries_.end() ? std::prev(found) : found;
    hint = text("; it has {}, such as \"{}\"", entries_.size(), excerpt(nearest->first));
  }
  fail_at({path_}, Status::invalid_file, "no tensor is named \"{}\"{}", excerpt(name), hint);
}

Blob Safetensors::bytes(std::string_view name) const {
  const TensorEntry& found = entry(name);
  return file_.slice(found.offset, found.size);
}

Tensor Safetensors::tensor(std::string_view name) const {
  const TensorEntry& found = entry(name);
  return {found.dtype, found.shape, file_.slice(found.offset, found.size), path_,
          std::string(name)};
}

}  // namespace linsparse::files
