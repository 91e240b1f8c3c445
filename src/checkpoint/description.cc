#include "checkpoint/description.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "checkpoint/strings.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr const char* kTypeKey = "model_quant_type";

std::string rank_key(int rank) { return text("rank_{}", rank); }

void decompress_entries(Json& entries) {
  for (auto entry = entries.begin(); entry != entries.end();) {
    const std::string& key = entry.key();
    const bool compressed = entry->is_string() && is_compressed(entry->get<std::string>());
    if ((compressed && ends_with_any(key, {".index", ".info"})) ||
        ends_with(key, ".weight.outdim")) {
      entry = entries.erase(entry);
      continue;
    }
    if (compressed) *entry = dense_label(entry->get<std::string>());
    if (entry->is_object() && starts_with(key, "rank_")) decompress_entries(*entry);
    ++entry;
  }
}

}  // namespace

bool is_compressed(std::string_view label) { return label == kW8a8sc || label == kW16a16sc; }

std::string dense_label(std::string_view label) {
  return std::string(label == kW8a8sc ? kW8a8s : label == kW16a16sc ? kW16a16s : label);
}

std::string compressed_label(std::string_view label) {
  return std::string(label == kW8a8s ? kW8a8sc : label == kW16a16s ? kW16a16sc : label);
}

Description Description::parse(std::string_view bytes, const std::string& source) {
  KeyOrder order;
  Json entries = parse_json(bytes, source, &order);
  if (!entries.is_object()) {
    fail(Status::invalid_file, "{}: expected a JSON object, found {}", source, entries.type_name());
  }
  Description description;
  description.order_ = std::make_shared<KeyOrder>(std::move(order));
  return description.with_entries(std::move(entries));
}

Description Description::with_entries(Json entries) const {
  Description result = *this;
  result.entries_ = std::make_shared<Json>(std::move(entries));
  return result;
}

Description Description::of_rank(int rank) const {
  const auto nested = entries_->find(rank_key(rank));
  Description result = *this;
  if (nested != entries_->end() && nested->is_object()) result.entries_ = {entries_, &*nested};
  return result;
}

int Description::nested_ranks() const {
  int count = 0;
  while (of_rank(count).entries_ != entries_) ++count;
  return count;
}

std::string Description::label(const std::string& key) const {
  const auto entry = entries_->find(key);
  return entry != entries_->end() && entry->is_string() ? entry->get<std::string>() : "";
}

std::vector<std::string> Description::labelled_keys() const {
  std::vector<std::string> keys;
  for (const auto& entry : entries_->items()) {
    if (entry.value().is_string()) keys.push_back(entry.key());
  }
  return keys;
}

std::string Description::quant_type() const {
  if (std::string type = label(kTypeKey); !type.empty()) return type;
  if (nested_ranks() > 0) return of_rank(0).quant_type();
  std::map<std::string, Index> counts{{std::string(kFloat), 0}};
  for (const std::string& key : labelled_keys()) {
    if (ends_with(key, ".weight") && label(key) != kFloat) ++counts[label(key)];
  }
  const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(counts.begin(), counts.end(), rarer)->first;
}

Index Description::outdim(const std::string& layer) const {
  const auto entry = entries_->find(layer + ".weight.outdim");
  return entry != entries_->end() && entry->is_number_integer() ? entry->get<Index>() : 0;
}

bool Description::has_version() const {
  return entries_->contains("version") && label("version") != "0.0.0";
}

Description Description::compressed(const std::vector<std::string>& layers,
                                    std::string_view quant_type) const {
  Json entries = *entries_;
  entries[kTypeKey] = quant_type;
  for (const std::string& layer : layers) {
    const std::string compressed = compressed_label(label(layer + ".weight"));
    for (const char* suffix : {".weight", ".index", ".info"}) entries[layer + suffix] = compressed;
  }
  return with_entries(std::move(entries));
}

Description Description::decompressed() const {
  Json entries = *entries_;
  decompress_entries(entries);
  return with_entries(std::move(entries));
}

Description Description::for_vllm() const {
  Json entries = *entries_;
  decompress_entries(entries);
  for (const auto& entry : entries.items()) {
    if (ends_with(entry.key(), ".weight") && entry.value() == Json(kW8a8s)) {
      entry.value() = kW8a8sc;
    }
  }
  entries[kTypeKey] = kW8a8sc;
  entries["version"] = "1.0.0";
  return with_entries(std::move(entries));
}

std::string Description::to_json() const { return format_json(*entries_, *order_); }

}  // namespace linsparse::files::checkpoint
