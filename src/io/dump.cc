#include "io/dump.h"

#include <algorithm>
#include <map>
#include <optional>

#include "io/input.h"
#include "io/scan.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

constexpr std::string_view kNzFormat = "29";

struct DumpHeader {
  std::map<std::string_view, std::string_view> fields;
  Index size = 0;  // 0 if the text does not reach a whole `$End` line.

  std::optional<std::string_view> find(std::string_view key) const {
    const auto field = fields.find(key);
    return field == fields.end() ? std::nullopt : std::optional(field->second);
  }
};

DumpHeader read_dump_header(const Blob& file) {
  DumpHeader header;
  const std::string_view head = file.chars().substr(0, kMaxDumpHeader);
  for (std::string_view rest = head; rest.find('\n') != std::string_view::npos;) {
    std::string_view value = take_until(rest, "\n");
    if (value.find('=') == std::string_view::npos) break;
    const std::string_view key = take_until(value, "=");
    header.fields[key] = value;
    if (key == "$End") {
      header.size = static_cast<Index>(head.size() - rest.size());
      break;
    }
  }
  return header;
}

}  // namespace

bool is_dump(const Blob& file) {
  for (const char* first : {"$Version=", "$Object.", "format=", "dtype=", "dims="}) {
    if (starts_with(file.chars(), first)) return true;
  }
  return read_dump_header(file).size != 0;
}

DumpFile parse_dump(const Blob& file, const std::string& name) {
  const DumpHeader header = read_dump_header(file);
  if (header.size == 0) {
    fail(Status::invalid_file,
         "{}: expected a dump's header, key=value lines up to $End within {} bytes", name,
         kMaxDumpHeader);
  }
  const auto required = [&](std::string_view key) {
    const auto value = header.find(key);
    if (!value) fail(Status::invalid_file, "{}: the dump's header has no {}= line", name, key);
    return *value;
  };
  if (ends_with(required("$End"), "\r")) {
    fail(Status::invalid_file,
         "{}: the dump's lines end in CR LF, so it was copied as text, which damages its data; "
         "copy it again as binary",
         name);
  }

  DumpFile dump;
  const std::optional<Dtype> dtype = find_dtype(required("dtype"), Spelling::atb);
  if (!dtype) {
    fail(Status::invalid_tensor_ini_match, "{}: unknown dtype={}", name,
         excerpt(required("dtype")));
  }
  dump.dtype = *dtype;
  dump.shape = parse_shape(required("dims"), name);
  const Index size = byte_count(dump.dtype, dump.shape, name);
  if (header.find("format") == kNzFormat && dump.shape.size() > 1) {
    fail(Status::invalid_tensor_ini_match, "{}: expected format ND, found NZ (format={})", name,
         kNzFormat);
  }

  Index stored = file.size() - header.size;
  if (const auto length = header.find("$Object.Length")) {
    const std::optional<Index> claimed = parse_integer(*length);
    if (!claimed || *claimed < 0 || *claimed > stored) {
      fail(Status::invalid_file, "{}: $Object.Length={}, but {} bytes follow the header", name,
           excerpt(*length), stored);
    }
    stored = *claimed;
  }
  if (stored == 0) dump.reference = header.find("data").value_or("");
  if (!dump.reference.empty()) return dump;
  if (stored == 0 && size != 0) {
    fail(Status::invalid_tensor_size,
         "{}: has a header but no data; dump again with the tensors' values saved", name);
  }
  dump.tensor = Tensor(dump.dtype, dump.shape, file.slice(header.size, stored), name);
  return dump;
}

DumpFile read_dump(const Path& path) {
  const InputFile file(path);
  return parse_dump(file.bytes(), file.name());
}

}  // namespace linsparse::files
