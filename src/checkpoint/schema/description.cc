#include "checkpoint/schema/description.h"

#include <algorithm>
#include <map>

#include "io/formats/json_document.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

void add_paths(const Json& value, std::set<std::string>& paths) {
  if (value.is_string()) paths.insert(Path(value.word()).lexically_normal());
  for (const Json& item : value.items()) add_paths(item, paths);
  for (const auto& [key, member] : value.members()) add_paths(member, paths);
}

}  // namespace

bool is_description_name(std::string_view file_name) {
  return (starts_with(file_name, "quant_model_description") && ends_with(file_name, ".json")) ||
         file_name == "quantization_description.json";
}

Description::Description(const Json& object) {
  for (const auto& [key, value] : object.members()) {
    if (value.is_string()) {
      put(key, value.word());
    } else if (const std::optional<Index> integer = value.integer()) {
      put(key, *integer);
    } else {
      put(key, value);
    }
  }
}

void Description::put(const std::string& key, Value value) {
  const auto [place, is_new] = places_.try_emplace(key, entries_.size());
  if (is_new) entries_.emplace_back(key, Value());
  entries_[place->second].second = std::move(value);
}

template <class T>
T Description::get(const std::string& key) const {
  const auto place = places_.find(key);
  if (place == places_.end()) return {};
  const T* value = std::get_if<T>(&entries_[place->second].second);
  return value == nullptr ? T() : *value;
}

Json Description::nested(int rank) const {
  const Json inner = get<Json>(text("rank_{}", rank));
  return inner.is_object() ? inner : Json();
}

std::string Description::word(const TensorName& key) const { return get<std::string>(key.text()); }
Index Description::number(const TensorName& key) const { return get<Index>(key.text()); }
void Description::set_model_type(QuantType type) { put(kTypeKey, label_of(type)); }

std::vector<TensorName> Description::tensors() const {
  std::vector<TensorName> names;
  for (const auto& [key, value] : entries_) {
    TensorName name = TensorName::parse(key);
    if (name.role != Role::other && std::holds_alternative<std::string>(value)) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

std::string Description::model_label() const {
  if (std::string stated = get<std::string>(kTypeKey); !stated.empty()) return stated;
  std::map<std::string, Index> counts{{label_of(QuantType::floating), 0}};
  for (const TensorName& name : tensors()) {
    if (name.role == Role::weight && label(name) != QuantType::floating) ++counts[word(name)];
  }
  const auto is_rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(counts.begin(), counts.end(), is_rarer)->first;
}

bool Description::mentions_norm_bias() const {
  return std::any_of(entries_.begin(), entries_.end(), [](const auto& entry) {
    return entry.first.find("norm.bias") != std::string::npos;
  });
}

std::set<std::string> Description::mentioned_paths() const {
  std::set<std::string> paths;
  for (const auto& [key, value] : entries_) {
    if (const auto* json = std::get_if<Json>(&value)) add_paths(*json, paths);
    const auto* word = std::get_if<std::string>(&value);
    if (word != nullptr && TensorName::parse(key).role == Role::other) {
      paths.insert(Path(*word).lexically_normal());
    }
  }
  return paths;
}

std::string Description::file_name() const {
  if (has({"version"}) && word({"version"}) != "0.0.0") return kDescriptionName;
  return text("quant_model_description_{}.json", lower_label_of(model_type()));
}

Description Description::without(const std::function<bool(const TensorName&)>& is_unwanted) const {
  Description rest;
  for (const auto& [key, value] : entries_) {
    if (!is_unwanted(TensorName::parse(key))) rest.put(key, value);
  }
  return rest;
}

Description Description::decompressed() const {
  Description dense = without([&](const TensorName& key) {
    if (key.role == Role::index || key.role == Role::info) return is_sparse(label(key));
    return key.role == Role::weight_outdim || key.role == Role::bias_outdim ||
           key.role == Role::weight_shape || key.role == Role::index_shape;
  });
  for (auto& [key, value] : dense.entries_) {
    const QuantType type = parse_quant_type(get<std::string>(key));
    if (is_compressed(type)) value = label_of(dense_form(type));
  }
  for (int rank = 0; nested(rank); ++rank) {
    const Description inner = Description(nested(rank)).decompressed();
    dense.put(text("rank_{}", rank), Json::parse(inner.to_json()));
  }
  return dense;
}

std::string Description::to_json() const {
  rapidjson::Document document(rapidjson::kObjectType);
  JsonPool& pool = document.GetAllocator();
  for (const auto& [key, value] : entries_) {
    rapidjson::Value copy;
    if (const auto* word = std::get_if<std::string>(&value)) {
      copy = string_json(*word, pool);
    } else if (const auto* integer = std::get_if<Index>(&value)) {
      copy.SetInt64(*integer);
    } else {
      copy.CopyFrom(std::get<Json>(value).value(), pool);
    }
    document.AddMember(string_json(key, pool), std::move(copy), pool);
  }
  return json_text(document);
}

}  // namespace linsparse::files::checkpoint
