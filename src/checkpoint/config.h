// config.json, or one of the objects in it.
#pragma once

#include <rapidjson/fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "linsparse/files/path.h"
#include "linsparse/view.h"

namespace linsparse::files::checkpoint {

inline constexpr const char* kConfigName = "config.json";
inline constexpr Index kMaxConfigSize = Index{1} << 24;
inline constexpr Index kMaxLayers = 1024;

/// A size that the file does not give at all, as opposed to one that it gives wrongly.
struct MissingSize : Error {
  using Error::Error;
};

/// Never changes, and is cheap to copy. A key whose value is null counts as absent.
class Config {
 public:
  /// An empty object.
  Config();
  /// Throws unless `bytes` hold a JSON object.
  static Config parse(std::string_view bytes, const Path& file);

  /// The object under `key`, or an empty one.
  Config section(const char* key) const;
  /// `text_config` if there is one, as in multimodal models; else the whole.
  Config language() const { return has("text_config") ? section("text_config") : *this; }

  bool has(const char* key) const;
  /// Throws unless it is a whole number from 1 to `most`.
  Index size(const char* key, Index most = kMaxConfigSize) const;
  Index size_or(const char* key, Index fallback) const { return has(key) ? size(key) : fallback; }
  bool flag(const char* key, bool fallback = false) const;
  /// The string under `key`, or "".
  std::string word(const char* key) const;
  /// The length of the list under `key`, or 0.
  Index length(const char* key) const;
  /// The first of `architectures`, or else `model_type`.
  std::string architecture() const;
  /// Whether both have the key, with different values.
  bool disagrees(const Config& other, const char* key) const;

  Config with(const char* key, std::string_view word) const;
  /// Also takes the key out of `text_config`.
  Config without(const char* key) const;
  std::string to_json() const;

 private:
  explicit Config(rapidjson::Document document);
  const rapidjson::Value& member(const char* key) const;

  std::shared_ptr<const rapidjson::Value> object_;
  std::string path_;  ///< Such as "text_config.".
};

}  // namespace linsparse::files::checkpoint
