#include "io/formats/json_document.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdlib>
#include <vector>

#include "io/system/input.h"
#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

using rapidjson::SizeType;

// Stands before the digits of an integer past 64 bits. No parsed string and no path starts so.
constexpr std::string_view kLongInteger{"\xff\0", 2};

// UTF-8 has no surrogates, but RapidJSON 1.1.0 turns a lone \udc00 into one.
bool has_surrogate(std::string_view string) {
  const auto starts_one = [](char lead, char next) { return lead == '\xed' && (next & 0x20) != 0; };
  return std::adjacent_find(string.begin(), string.end(), starts_one) != string.end();
}

// NOLINTBEGIN(*-identifier-naming): the names are RapidJSON's.

// Passes the reader's events to a document, so that limits apply before memory or stack is spent.
class LimitedHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LimitedHandler> {
 public:
  LimitedHandler(rapidjson::Document& document, const Path& file)
      : document_(document), file_(file) {}

  bool Null() { return count() && document_.Null(); }
  bool Bool(bool value) { return count() && document_.Bool(value); }
  bool String(const char* string, SizeType size, bool copy) {
    return count() && Key(string, size, copy);
  }
  bool Key(const char* string, SizeType size, bool /*copy*/) {
    return !has_surrogate({string, size}) && document_.String(string, size, true);
  }
  bool StartObject() { return open() && document_.StartObject(); }
  bool StartArray() { return open() && document_.StartArray(); }
  bool EndObject(SizeType size) { return close() && document_.EndObject(size); }
  bool EndArray(SizeType size) { return close() && document_.EndArray(size); }

  // RapidJSON's own conversion is inexact, or in full precision unsafe for extreme exponents.
  bool RawNumber(const char* start, SizeType size, bool /*copy*/) {
    count();
    const std::string_view number(start, size);
    if (const auto value = parse_integer(number)) return document_.Int64(*value);
    if (const auto value = parse_integer<std::uint64_t>(number)) return document_.Uint64(*value);
    if (number.find_first_not_of("-0123456789") == std::string_view::npos) {
      const std::string marked = std::string(kLongInteger).append(number);
      return document_.String(marked.data(), static_cast<SizeType>(marked.size()), true);
    }
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    return document_.Double(strtod_l(std::string(number).c_str(), nullptr, plain));
  }

 private:
  bool count() {
    if (++values_ <= kMaxJsonValues) return true;
    fail_at({file_}, Status::invalid_file, "JSON is past the limit of {} values", kMaxJsonValues);
  }
  bool open() {
    if (++depth_ <= kMaxJsonDepth) return count();
    fail_at({file_}, Status::invalid_file, "JSON is nested past the limit of {} levels",
            kMaxJsonDepth);
  }
  bool close() { return depth_-- > 0; }

  rapidjson::Document& document_;
  const Path& file_;
  Index values_ = 0;
  int depth_ = 0;
};

class IndentingWriter : public rapidjson::PrettyWriter<rapidjson::StringBuffer> {
 public:
  explicit IndentingWriter(rapidjson::StringBuffer& buffer) : PrettyWriter(buffer) {
    SetIndent(' ', 2);
  }
  bool String(const char* string, SizeType size, bool /*copy*/) {
    if (!starts_with({string, size}, kLongInteger)) return PrettyWriter::String(string, size);
    return RawValue(string + kLongInteger.size(), size - kLongInteger.size(),
                    rapidjson::kNumberType);
  }
};

// NOLINTEND(*-identifier-naming)

void refuse_repeated_keys(const rapidjson::Value& value, const Path& file) {
  if (value.IsArray()) {
    for (const rapidjson::Value& item : value.GetArray()) refuse_repeated_keys(item, file);
  }
  if (!value.IsObject()) return;
  std::vector<std::string_view> keys;
  keys.reserve(value.MemberCount());
  for (const auto& member : value.GetObject()) {
    keys.push_back(json_string(member.name));
    refuse_repeated_keys(member.value, file);
  }
  std::sort(keys.begin(), keys.end());
  if (const auto key = std::adjacent_find(keys.begin(), keys.end()); key != keys.end()) {
    fail_at({file}, Status::invalid_file, "the key \"{}\" appears twice", excerpt(*key));
  }
}

// RapidJSON would write through a failed allocation, so ask first for the most that it can need:
// each value and key stands in a stack that grows by copying, and then in the document.
void require_memory(std::size_t json_bytes) {
  const std::size_t items = std::min<std::size_t>(json_bytes / 2 + 1, 2 * kMaxJsonValues);
  ::operator delete(::operator new(3 * (items * sizeof(rapidjson::Value) + json_bytes)));
}

[[noreturn]] void refuse_syntax(std::string_view bytes, rapidjson::ParseResult fault,
                                const Path& file) {
  const bool by_handler = fault.Code() == rapidjson::kParseErrorTermination;
  const std::string_view before = bytes.substr(0, fault.Offset());
  fail_at({file}, Status::invalid_file, "expected JSON in UTF-8: line {}, column {}, at \"{}\": {}",
          1 + std::count(before.begin(), before.end(), '\n'), before.size() - before.rfind('\n'),
          printable(bytes.substr(before.size(), 16)),
          rapidjson::GetParseError_En(
              by_handler ? rapidjson::kParseErrorStringUnicodeSurrogateInvalid : fault.Code()));
}

}  // namespace

rapidjson::Document parse_json_document(std::string_view bytes, const Path& file) {
  if (bytes.size() > kMaxJsonBytes) {
    fail_at({file}, Status::invalid_file, "{} bytes of JSON are past the limit of {}", bytes.size(),
            kMaxJsonBytes);
  }
  if (starts_with(bytes, "\xef\xbb\xbf")) bytes.remove_prefix(3);
  require_memory(bytes.size());
  auto parse = [&](rapidjson::Document& document) {
    constexpr unsigned kFlags = rapidjson::kParseValidateEncodingFlag |
                                rapidjson::kParseNanAndInfFlag |
                                rapidjson::kParseNumbersAsStringsFlag;
    rapidjson::MemoryStream stream(bytes.data(), bytes.size());
    LimitedHandler handler(document, file);
    rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
    if (!result.IsError() && stream.Tell() != bytes.size()) {  // It takes a NUL for the end.
      result.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
    }
    if (result.IsError()) refuse_syntax(bytes, result, file);
    return true;
  };
  rapidjson::Document document;
  document.Populate(parse);
  refuse_repeated_keys(document, file);
  return document;
}

rapidjson::Document read_json_document(const Path& path) {
  return parse_json_document(InputFile(path).bytes().chars(), path);
}

std::string json_text(const rapidjson::Value& value) {
  rapidjson::StringBuffer buffer;
  IndentingWriter writer(buffer);
  value.Accept(writer);

  // The \u of `printable` is JSON too. Its \x stands here for a line break or an invalid byte.
  const std::string shown = printable({buffer.GetString(), buffer.GetSize()});
  std::string json;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    if (shown[i] == '\\' && shown[i + 1] == 'x') {
      json += shown.compare(i + 2, 2, "0a") == 0 ? "\n" : "\xef\xbf\xbd";
      i += 3;
    } else {
      if (shown[i] == '\\') json += shown[i++];
      json += shown[i];
    }
  }
  return json + "\n";
}

}  // namespace linsparse::files
