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

using JsonPool = rapidjson::Document::AllocatorType;

inline rapidjson::Value string_json(std::string_view string, JsonPool& pool) {
  return {string.data(), static_cast<rapidjson::SizeType>(string.size()), pool};
}

/// Null in place of an empty string.
inline rapidjson::Value optional_json(std::string_view string, JsonPool& pool) {
  return string.empty() ? rapidjson::Value() : string_json(string, pool);
}

template <class Items, class Convert>
rapidjson::Value array_json(const Items& items, JsonPool& pool, Convert convert) {
  rapidjson::Value array(rapidjson::kArrayType);
  for (const auto& item : items) array.PushBack(convert(item, pool), pool);
  return array;
}

}  // namespace linsparse::files
