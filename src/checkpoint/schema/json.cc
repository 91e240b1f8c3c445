#include "checkpoint/schema/json.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/formats/json_document.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

using rapidjson::Document;
using rapidjson::Value;

const Value& null_value() {
  static const Value& null = *new Value();
  return null;
}

Value key_of(std::string_view key) { return Value(rapidjson::StringRef(key.data(), key.size())); }

std::string path_to(const std::string& parent, std::string_view key) {
  return parent + (parent.empty() ? "" : ".") + std::string(key);
}

void add_defaults(Value& object, const Value& defaults, JsonPool& pool) {
  for (const auto& [key, value] : defaults.GetObject()) {
    const auto own = object.FindMember(key);
    if (own == object.MemberEnd()) {
      object.AddMember(Value(key, pool), Value(value, pool), pool);
    } else if (own->value.IsObject() && value.IsObject()) {
      add_defaults(own->value, value, pool);
    }
  }
}

std::string one_line(const Value& value) {
  if (value.IsNull()) return "absent";
  if (value.IsObject()) return "an object";
  if (value.IsArray()) return text("a list of {}", value.Size());
  const std::string line = json_text(value);
  return excerpt(std::string_view(line).substr(0, line.size() - 1));
}

bool are_equal_scalars(const Value& a, const Value& b) {
  const auto is_numeric = [](const Value& value) { return value.IsNumber() || value.IsBool(); };
  const auto number = [](const Value& value) {
    return value.IsBool() ? static_cast<double>(value.GetBool()) : value.GetDouble();
  };
  if (!is_numeric(a) || !is_numeric(b) || (a.IsInt64() && b.IsInt64())) return a == b;
  return number(a) == number(b) || (std::isnan(number(a)) && std::isnan(number(b)));
}

struct DifferenceSearch {
  const std::vector<std::string_view>& ignored;
  std::size_t most;
  std::vector<JsonDifference> found = {};

  void compare(const Value& a, const Value& b, const std::string& path) {
    if (found.size() == most) return;
    if (a.IsObject() && b.IsObject()) {
      compare_members(a, b, path);
    } else if (a.IsArray() && b.IsArray() && a.Size() == b.Size()) {
      for (unsigned i = 0; i < a.Size(); ++i) compare(a[i], b[i], text("{}[{}]", path, i));
    } else if (!are_equal_scalars(a, b)) {
      found.push_back({path, one_line(a), one_line(b)});
    }
  }

  /// Through a map, since RapidJSON's search would take minutes on a vocabulary.
  void compare_members(const Value& a, const Value& b, const std::string& path) {
    struct Pair {
      const Value* first = &null_value();
      const Value* second = &null_value();
    };
    std::map<std::string_view, Pair> pairs;
    for (const auto& [key, value] : a.GetObject()) pairs[json_string(key)].first = &value;
    for (const auto& [key, value] : b.GetObject()) pairs[json_string(key)].second = &value;
    for (const std::string_view key : ignored) pairs.erase(key);
    for (const auto& [key, pair] : pairs) compare(*pair.first, *pair.second, path_to(path, key));
  }
};

}  // namespace

Json::Json() : value_(std::shared_ptr<void>(), &null_value()) {}

Json::Json(Document document, std::string path)
    : value_(std::make_shared<Document>(std::move(document))), path_(std::move(path)) {}

Json Json::of(std::string_view word) {
  Document document;
  document.SetString(word.data(), word.size(), document.GetAllocator());
  return Json(std::move(document));
}

Json Json::of(Index number) {
  Document document;
  document.SetInt64(number);
  return Json(std::move(document));
}

Json Json::list_of(const std::vector<std::string>& words) {
  Document document(rapidjson::kArrayType);
  JsonPool& pool = document.GetAllocator();
  for (const std::string& word : words) document.PushBack(string_json(word, pool), pool);
  return Json(std::move(document));
}

Json Json::parse(std::string_view bytes, const Path& file) {
  return Json(parse_json_document(bytes, file));
}

Json::operator bool() const { return !value_->IsNull(); }
bool Json::is_string() const { return value_->IsString(); }
bool Json::is_object() const { return value_->IsObject(); }
std::string Json::word() const { return std::string(is_string() ? json_string(*value_) : ""); }
std::string Json::summary() const { return one_line(*value_); }
std::string Json::text() const { return json_text(*value_); }

std::optional<double> Json::number() const {
  return value_->IsNumber() ? std::optional(value_->GetDouble()) : std::nullopt;
}

std::optional<Index> Json::integer() const {
  return value_->IsInt64() ? std::optional<Index>(value_->GetInt64()) : std::nullopt;
}

bool Json::flag(bool if_null) const {
  return *this ? value_->IsTrue() || number().value_or(0) != 0 : if_null;
}

Json Json::child(const Value& value, std::string_view key) const {
  Json inner;
  inner.value_ = {value_, &value};
  inner.path_ = path_to(path_, key);
  return inner;
}

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  if (!value_->IsArray()) return all;
  for (const Value& item : value_->GetArray()) all.push_back(child(item, "*"));
  return all;
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  std::vector<std::pair<std::string, Json>> all;
  if (!is_object()) return all;
  for (const auto& [key, value] : value_->GetObject()) {
    all.emplace_back(json_string(key), child(value, json_string(key)));
  }
  return all;
}

Json Json::operator[](std::string_view key) const {
  if (!is_object()) return child(null_value(), key);
  const auto member = value_->FindMember(key_of(key));
  return child(member == value_->MemberEnd() ? null_value() : member->value, key);
}

Document Json::copy_of_object() const {
  Document copy(rapidjson::kObjectType);
  if (is_object()) copy.CopyFrom(*value_, copy.GetAllocator());
  return copy;
}

Json Json::with(std::string_view key, const Json& value) const {
  Document copy = copy_of_object();
  JsonPool& pool = copy.GetAllocator();
  if (!copy.HasMember(key_of(key))) copy.AddMember(string_json(key, pool), Value(), pool);
  copy.FindMember(key_of(key))->value.CopyFrom(value.value(), pool);
  return Json(std::move(copy), path_);
}

Json Json::without(std::string_view key) const {
  Document copy = copy_of_object();
  copy.EraseMember(key_of(key));
  return Json(std::move(copy), path_);
}

Json Json::with_defaults(const Json& defaults) const {
  Document copy = copy_of_object();
  if (defaults.is_object()) add_defaults(copy, defaults.value(), copy.GetAllocator());
  return Json(std::move(copy), path_);
}

std::vector<JsonDifference> differences(const Json& first, const Json& second,
                                        const std::vector<std::string_view>& ignored,
                                        std::size_t most) {
  DifferenceSearch search{ignored, most};
  search.compare(first.value(), second.value(), first.path());
  return std::move(search.found);
}

}  // namespace linsparse::files::checkpoint
