// A JSON value that never changes, and is cheap to copy.
#pragma once

#include <rapidjson/fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "linsparse/files/path.h"
#include "linsparse/view.h"

namespace linsparse::files::checkpoint {

/// Asking for the wrong type gives an empty answer, as does looking into a missing value.
class Json {
 public:
  Json();  ///< null
  static Json of(std::string_view word);
  static Json of(Index number);
  static Json list_of(const std::vector<std::string>& words);
  /// Throws, naming `file`, unless `bytes` hold JSON.
  static Json parse(std::string_view bytes, const Path& file = {});

  /// False for null, and so for a key that is absent.
  explicit operator bool() const;
  bool is_string() const;
  bool is_object() const;
  std::string word() const;
  std::optional<double> number() const;
  std::optional<Index> integer() const;
  /// As in Python, a number counts as true unless it is 0.
  bool flag(bool if_null = false) const;
  std::vector<Json> items() const;
  std::vector<std::pair<std::string, Json>> members() const;
  Json operator[](std::string_view key) const;
  /// The keys that led here, such as "text_config.head_dim".
  const std::string& path() const { return path_; }

  // Each of these gives an object, in which the other keys keep their order.
  Json with(std::string_view key, const Json& value) const;
  Json without(std::string_view key) const;
  /// Adds the keys that only `defaults` has, in nested objects too. A null stays null.
  Json with_defaults(const Json& defaults) const;

  /// On one short line, for a message. "absent" for null.
  std::string summary() const;
  /// Indented, with a final line break.
  std::string text() const;
  const rapidjson::Value& value() const { return *value_; }

 private:
  explicit Json(rapidjson::Document document, std::string path = {});
  Json child(const rapidjson::Value& value, std::string_view key) const;
  rapidjson::Document copy_of_object() const;

  std::shared_ptr<const rapidjson::Value> value_;
  std::string path_;
};

struct JsonDifference {
  std::string path;
  std::string first;  ///< Each side's `summary`.
  std::string second;
};

/// The first `most` places at which two values differ. The order of keys does not count, nor do
/// the `ignored` keys at any depth. null equals an absent key, 1 equals 1.0, and NaN equals NaN.
std::vector<JsonDifference> differences(const Json& first, const Json& second,
                                        const std::vector<std::string_view>& ignored = {},
                                        std::size_t most = 100);

}  // namespace linsparse::files::checkpoint
