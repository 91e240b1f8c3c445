#include "checkpoint/description.h"

#include <algorithm>
#include <map>

#include "checkpoint/strings.h"
#include "io/json_document.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

bool is_compressed(std::string_view label) { return label == kW8a8sc || label == kW16a16sc; }

std::string dense_label(std::string_view label) {
  return std::string(label == kW8a8sc ? kW8a8s : label == kW16a16sc ? kW16a16s : label);
}

std::string compressed_label(std::string_view label) {
  return std::string(label == kW8a8s ? kW8a8sc : label == kW16a16s ? kW16a16sc : label);
}

bool is_companion(std::string_view tensor) {
  return std::any_of(kCompanions.begin(), kCompanions.end(),
                     [&](const char* end) { return ends_with(tensor, end); });
}

bool names_a_tensor(std::string_view key) {
  return is_companion(key) || ends_with_any(key, {".weight", ".bias", ".index", ".info",
                                                  ".weight_scale", ".weight_offset", ".inv_freq"});
}

bool is_description_name(std::string_view file_name) {
  return (starts_with(file_name, "quant_model_description") && ends_with(file_name, ".json")) ||
         file_name == "quantization_description.json";
}

Description Description::parse(std::string_view bytes, const Path& file) {
  const auto document = std::make_shared<rapidjson::Document>(parse_json_document(bytes, file));
  if (!document->IsObject()) fail_at({file}, Status::invalid_file, "expected a JSON object");
  return from(document);
}

Description Description::from(const Parsed& object) {
  Description description;
  for (const auto& entry : object->GetObject()) {
    const std::string key(json_string(entry.name));
    if (entry.value.IsString()) {
      description.set(key, std::string(json_string(entry.value)));
    } else if (entry.value.IsInt64()) {
      description.set_number(key, entry.value.GetInt64());
    } else {
      description.put(key, Parsed(object, &entry.value));
    }
  }
  return description;
}

void Description::put(const std::string& key, Value value) {
  const auto [place, is_new] = places_.try_emplace(key, entries_.size());
  if (is_new) entries_.emplace_back(key, Value());
  entries_[place->second].second = std::move(value);
  mentions_norm_bias_ |= contains(key, "norm.bias");
}

template <class T>
const T* Description::find(const std::string& key) const {
  const auto place = places_.find(key);
  return place == places_.end() ? nullptr : std::get_if<T>(&entries_[place->second].second);
}

const Description::Parsed* Description::nested(int rank) const {
  const auto* value = find<Parsed>(text("rank_{}", rank));
  return value != nullptr && (*value)->IsObject() ? value : nullptr;
}

Description Description::of_rank(int rank) const {
  if (nested(rank) == nullptr) return *this;
  Description inner = from(*nested(rank));
  for (const std::string& key : inner.labelled_keys()) inner.set(key, upper_case(inner.label(key)));
  return inner;
}

int Description::nested_ranks() const {
  int count = 0;
  while (nested(count) != nullptr) ++count;
  return count;
}

std::string Description::label(const std::string& key) const {
  const auto* value = find<std::string>(key);
  return value == nullptr ? "" : *value;
}

Index Description::number(const std::string& key) const {
  const auto* value = find<Index>(key);
  return value == nullptr ? 0 : *value;
}

std::vector<std::string> Description::labelled_keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : entries_) {
    if (std::holds_alternative<std::string>(value)) keys.push_back(key);
  }
  return keys;
}

std::string Description::quant_type() const {
  if (std::string type = label(kTypeKey); !type.empty()) return type;
  std::map<std::string, Index> counts{{kFloat, 0}};
  for (const std::string& key : labelled_keys()) {
    if (ends_with(key, ".weight") && label(key) != kFloat) ++counts[label(key)];
  }
  const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(counts.begin(), counts.end(), rarer)->first;
}

std::string Description::file_name() const {
  return has_version() ? kDescriptionName
                       : text("quant_model_description_{}.json", lower_case(quant_type()));
}

Description Description::without(const std::function<bool(const std::string&)>& unwanted) const {
  Description rest;
  for (const auto& [key, value] : entries_) {
    if (!unwanted(key)) rest.put(key, value);
  }
  return rest;
}

Description Description::decompressed() const {
  Description dense = without([&](const std::string& key) {
    return ends_with_any(key, {".weight.outdim", ".weight.shape", ".index.shape"}) ||
           (ends_with_any(key, {".index", ".info"}) && is_sparse(upper_case(label(key))));
  });
  for (const std::string& key : dense.labelled_keys()) dense.set(key, dense_label(label(key)));
  for (int rank = 0; nested(rank) != nullptr; ++rank) {
    rapidjson::Document inner = from(*nested(rank)).decompressed().to_document();
    dense.put(text("rank_{}", rank), std::make_shared<rapidjson::Document>(std::move(inner)));
  }
  return dense;
}

rapidjson::Document Description::to_document() const {
  rapidjson::Document document(rapidjson::kObjectType);
  auto& memory = document.GetAllocator();
  for (const auto& [key, value] : entries_) {
    rapidjson::Value copy;
    if (const auto* word = std::get_if<std::string>(&value)) {
      copy.SetString(word->data(), word->size(), memory);
    } else if (const auto* integer = std::get_if<Index>(&value)) {
      copy.SetInt64(*integer);
    } else {
      copy.CopyFrom(*std::get<Parsed>(value), memory);
    }
    document.AddMember(rapidjson::Value(key.data(), key.size(), memory), std::move(copy), memory);
  }
  return document;
}

std::string Description::to_json() const { return json_text(to_document()); }

}  // namespace linsparse::files::checkpoint
