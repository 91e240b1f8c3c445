#include "checkpoint/config.h"

#include <cmath>

#include "io/json_document.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

Config::Config() : Config(rapidjson::Document(rapidjson::kObjectType)) {}

Config::Config(rapidjson::Document document)
    : object_(std::make_shared<rapidjson::Document>(std::move(document))) {}

Config Config::parse(std::string_view bytes, const Path& file) {
  rapidjson::Document document = parse_json_document(bytes, file);
  if (!document.IsObject()) fail_at({file}, Status::invalid_file, "expected a JSON object");
  return Config(std::move(document));
}

const rapidjson::Value& Config::member(const char* key) const {
  static const rapidjson::Value null;
  const auto entry = object_->FindMember(key);
  return entry == object_->MemberEnd() ? null : entry->value;
}

Config Config::section(const char* key) const {
  Config inner;
  if (member(key).IsObject()) inner.object_ = {object_, &member(key)};
  inner.path_ = path_ + key + ".";
  return inner;
}

bool Config::has(const char* key) const { return !member(key).IsNull(); }

Index Config::size(const char* key, Index most) const {
  const double number = member(key).IsNumber() ? member(key).GetDouble() : 0;
  if (number >= 1 && number <= most && number == std::trunc(number)) return number;
  const std::string cause = text("{}{}: expected a whole number from 1 to {}", path_, key, most);
  if (has(key)) throw Error(Status::invalid_file, cause, {kConfigName});
  throw MissingSize(Status::invalid_file, cause + ", found none", {kConfigName});
}

bool Config::flag(const char* key, bool fallback) const {
  const rapidjson::Value& value = member(key);
  return value.IsNull() ? fallback : value.IsTrue() || (value.IsNumber() && value.GetDouble() != 0);
}

std::string Config::word(const char* key) const {
  return member(key).IsString() ? std::string(json_string(member(key))) : "";
}

Index Config::length(const char* key) const {
  return member(key).IsArray() ? member(key).Size() : 0;
}

std::string Config::architecture() const {
  if (length("architectures") == 0) return word("model_type");
  const rapidjson::Value& first = *member("architectures").Begin();
  return first.IsString() ? std::string(json_string(first)) : "";
}

bool Config::disagrees(const Config& other, const char* key) const {
  return has(key) && other.has(key) && member(key) != other.member(key);
}

Config Config::with(const char* key, std::string_view word) const {
  rapidjson::Document copy;
  auto& memory = copy.GetAllocator();
  copy.CopyFrom(*object_, memory);
  if (!copy.HasMember(key)) copy.AddMember({key, memory}, {}, memory);
  copy[key].SetString(word.data(), word.size(), memory);
  return Config(std::move(copy));
}

Config Config::without(const char* key) const {
  rapidjson::Document copy;
  copy.CopyFrom(*object_, copy.GetAllocator());
  copy.EraseMember(key);
  if (member("text_config").IsObject()) copy["text_config"].EraseMember(key);
  return Config(std::move(copy));
}

std::string Config::to_json() const { return json_text(*object_); }

}  // namespace linsparse::files::checkpoint
