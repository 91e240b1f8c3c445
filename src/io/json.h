// JSON, within limits. Include <nlohmann/json.hpp> to use the values.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <unordered_map>

#include "io/system.h"
#include "linsparse/view.h"

namespace linsparse::files {

/// Its objects are sorted maps: `ordered_json` takes quadratic time to fill.
using Json = nlohmann::json;

/// The place of each member of a file, so that it keeps its order when rewritten. One made by hand
/// maps plain keys to places, and applies at every depth.
using KeyOrder = std::unordered_map<std::string, Index>;

/// Accepts a byte-order mark. Refuses a key that appears twice in one object.
Json parse_json(std::string_view json, std::string_view name, KeyOrder* order = nullptr);
Json read_json(const Path& path, KeyOrder* order = nullptr);

/// Indented, with a final line break. Keys that `order` lacks come last, sorted. Text stays text,
/// but whatever could steer a terminal is escaped, and invalid UTF-8 becomes U+FFFD.
std::string format_json(const Json& json, const KeyOrder& order = {});

}  // namespace linsparse::files
