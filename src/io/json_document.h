// JSON within limits, as Python reads and writes it: keys keep their order, and NaN and Infinity
// are numbers. RapidJSON finds a member by a linear search, so walk a large object once instead.
#pragma once

#include <rapidjson/document.h>

#include <string>
#include <string_view>

#include "linsparse/files/path.h"
#include "linsparse/view.h"

namespace linsparse::files {

inline constexpr Index kMaxJsonBytes = 100'000'000;  // safetensors' own limit for a header.
inline constexpr Index kMaxJsonValues = 2'000'000;
inline constexpr int kMaxJsonDepth = 64;

/// Accepts a byte-order mark. Refuses invalid UTF-8, and a key that appears twice in one object.
/// An integer past 64 bits is held as a string that only `json_text` understands.
rapidjson::Document parse_json_document(std::string_view bytes, const Path& file);
rapidjson::Document read_json_document(const Path& path);

/// Indented, with a final line break. Text stays text, but whatever could steer a terminal is
/// escaped, and invalid UTF-8 becomes U+FFFD.
std::string json_text(const rapidjson::Value& value);

/// A string value or a key, with any NUL in it.
inline std::string_view json_string(const rapidjson::Value& string) {
  return {string.GetString(), string.GetStringLength()};
}

}  // namespace linsparse::files
