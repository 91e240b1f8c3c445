#include "checkpoint/config.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/json.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

struct SizeKey {
  const char* key;
  Index Config::*size;
  Index limit = kMaxConfigSize;
};

constexpr std::array<SizeKey, 7> kSizeKeys{{
    {"hidden_size", &Config::hidden_size},
    {"intermediate_size", &Config::intermediate_size},
    {"vocab_size", &Config::vocab_size},
    {"num_hidden_layers", &Config::layers, kMaxLayers},
    {"num_attention_heads", &Config::heads},
    {"num_key_value_heads", &Config::kv_heads},
    {"head_dim", &Config::head_dim},
}};

/// Null if `object` has no such key, or is no object.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto entry = object.find(key);
  return entry == object.end() ? null : *entry;
}

bool is_set(const Json& flag) { return flag == true || flag == 1; }

std::string string_or_empty(const Json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace

Config parse_config(std::string_view bytes, const std::string& source) {
  KeyOrder order;
  Json json = parse_json(bytes, source, &order);
  if (!json.is_object()) {
    fail(Status::invalid_file, "{}: expected a JSON object, found {}", source, json.type_name());
  }
  Config config;
  for (const auto& [key, size, limit] : kSizeKeys) {
    const Json& value = member(json, key);
    const double number = value.is_number() ? value.get<double>() : 0;
    if (number >= 1 && number <= limit && number == std::trunc(number)) config.*size = number;
  }
  // The defaults are those of transformers.
  if (member(json, "num_key_value_heads").is_null()) config.kv_heads = config.heads;
  if (member(json, "head_dim").is_null() && config.heads > 0) {
    config.head_dim = config.hidden_size / config.heads;
  }
  config.tied_embeddings = is_set(member(json, "tie_word_embeddings"));
  config.attention_bias = is_set(member(json, "attention_bias"));
  config.mlp_bias = is_set(member(json, "mlp_bias"));

  const Json& classes = member(json, "architectures");
  const bool has_class = classes.is_array() && !classes.empty();
  config.architecture = string_or_empty(has_class ? classes.front() : member(json, "model_type"));

  const Json& quantization = member(json, "quantization_config");
  config.has_quantization_config = !quantization.is_null();
  config.quant_method = string_or_empty(member(quantization, "quant_method"));
  json.erase("quantization_config");
  config.vllm_json = format_json(json, order);
  return config;
}

void check_sizes(const Config& config) {
  for (const auto& [key, size, limit] : kSizeKeys) {
    if (config.*size != 0) continue;
    fail(Status::invalid_file, "{}: {}: expected a whole number from 1 to {}", kConfigName, key,
         limit);
  }
}

}  // namespace linsparse::files::checkpoint
