#include "io/formats/dump.h"

#include <algorithm>
#include <map>
#include <optional>

#include "io/formats/dtypes.h"
#include "io/formats/reorder.h"
#include "io/system/input.h"
#include "support/arithmetic.h"
#include "support/matrix_layout.h"
#include "support/printable.h"
#include "support/scan.h"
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

Shape nz_shape(Index rows, Index cols) {
  return {1, ceil_div(cols, nz_band_cols(1)), round_up(rows, kNzRows), nz_band_cols(1)};
}

Tensor DumpFile::holding(const Blob& bytes, const std::string& file) const {
  if (!is_nz || (shape.size() != 2 && shape.size() != 3)) return {dtype, shape, bytes, file};
  if (dtype != Dtype::int8) {
    fail_at({file}, Status::invalid_tensor_ini_match,
            "expected format ND for {}, found NZ (format={})", name(dtype), kNzFormat);
  }
  Shape padded = nz_shape(shape[shape.size() - 2], shape.back());
  if (shape.size() == 3) padded.front() = shape.front();
  if (const Index size = byte_count(dtype, padded, file); size != bytes.size()) {
    fail_at({file}, Status::invalid_tensor_size,
            "found NZ (format={}), in which shape {} takes {} bytes, but there are {}", kNzFormat,
            to_string(shape), size, bytes.size());
  }
  const Index matrices = padded.front();
  std::vector<std::int8_t> values;
  for (Index i = 0; i < matrices && bytes.size() > 0; ++i) {
    const Index size = bytes.size() / matrices;
    const Tensor matrix = from_layout({dtype, {size}, bytes.slice(i * size, size), file},
                                      {shape.end() - 2, shape.end()}, {false, /*nz=*/true});
    const Span<const std::int8_t> part = matrix.values<std::int8_t>();
    values.insert(values.end(), part.begin(), part.end());
  }
  return {dtype, shape, Blob::adopt(std::move(values)), file};
}

bool is_dump(const Blob& file) {
  for (const char* first : {"$Version=", "$Object.", "format=", "dtype=", "dims="}) {
    if (starts_with(file.chars(), first)) return true;
  }
  return read_dump_header(file).size != 0;
}

DumpFile parse_dump(const Blob& file, const std::string& name) {
  const DumpHeader header = read_dump_header(file);
  if (header.size == 0) {
    fail_at({name}, Status::invalid_file,
            "expected a dump's header, key=value lines up to $End within {} bytes", kMaxDumpHeader);
  }
  const auto required = [&](std::string_view key) {
    const auto value = header.find(key);
    if (!value) fail_at({name}, Status::invalid_file, "the dump's header has no {}= line", key);
    return *value;
  };
  if (ends_with(required("$End"), "\r")) {
    fail_at({name}, Status::invalid_file,
            "the dump's lines end in CR LF, so it was copied as text, which damages its data; "
            "copy it again as binary");
  }

  DumpFile dump;
  const std::optional<Dtype> dtype = find_dtype(required("dtype"), Spelling::atb);
  if (!dtype) {
    fail_at({name}, Status::invalid_tensor_ini_match, "unknown dtype={}",
            excerpt(required("dtype")));
  }
  dump.dtype = *dtype;
  dump.shape = parse_shape(required("dims"), name);
  const Index size = byte_count(dump.dtype, dump.shape, name);
  dump.is_nz = header.find("format") == kNzFormat;

  Index stored = file.size() - header.size;
  if (const auto length = header.find("$Object.Length")) {
    const std::optional<Index> claimed = parse_integer(*length);
    if (!claimed || *claimed < 0 || *claimed > stored) {
      fail_at({name}, Status::invalid_file, "$Object.Length={}, but {} bytes follow the header",
              excerpt(*length), stored);
    }
    stored = *claimed;
  }
  if (stored == 0) dump.reference = header.find("data").value_or("");
  if (!dump.reference.empty()) return dump;
  if (stored == 0 && size != 0) {
    fail_at({name}, Status::invalid_tensor_size, "has a header but no data. {}", kHowToDump);
  }
  dump.stored = file.slice(header.size, stored);
  dump.tensor = dump.holding(dump.stored, name);
  return dump;
}

DumpFile read_dump(const Path& path) {
  const InputFile file(path);
  return parse_dump(file.bytes(), file.name());
}

}  // namespace linsparse::files
