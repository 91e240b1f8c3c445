#include "checkpoint/schema/config.h"

#include <cmath>

#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

Json unify_rotary_settings(const Json& text) {
  // Where a config has both, Transformers takes the older key.
  Json rope = text["rope_scaling"].is_object() ? text["rope_scaling"] : text["rope_parameters"];
  Json rest = text.without("rope_scaling");
  for (const char* key : {"rope_theta", "partial_rotary_factor"}) {
    if (text[key] && !rope[key]) rope = rope.with(key, text[key]);
    rest = rest.without(key);
  }
  const Json type = rope["rope_type"] ? rope["rope_type"] : rope["type"];
  return rest.with("rope_parameters",
                   rope.without("type").with("rope_type", type ? type : Json::of("default")));
}

}  // namespace

Index require_size(const Json& value, Index most) {
  const double number = value.number().value_or(0);
  if (number >= 1 && number <= most && number == std::trunc(number)) return number;
  fail_at({kConfigName}, Status::invalid_file, "{}: expected a whole number from 1 to {}{}",
          value.path(), most, value ? "" : ", found none");
}

std::string architecture_name(const Json& config) {
  const std::vector<Json> classes = config["architectures"].items();
  return classes.empty() ? config["model_type"].word() : classes.front().word();
}

Json text_config(const Json& config) {
  return config["text_config"].is_object() ? config["text_config"] : config;
}

Json with_text_config(const Json& config, const Json& text) {
  return config["text_config"].is_object() ? config.with("text_config", text) : text;
}

Json unify_spellings(const Json& config) {
  Json text = unify_rotary_settings(text_config(config));
  if (text["hidden_act"].word() == "swish") text = text.with("hidden_act", Json::of("silu"));
  return with_text_config(config, text);
}

std::vector<JsonDifference> meaningful_differences(const Json& first, const Json& second) {
  return differences(
      first, second,
      {// They say who saved the file, or matter only in training or to what a call returns.
       "transformers_version", "_name_or_path", "_attn_implementation_autoset", "initializer_range",
       "attention_dropout", "use_cache", "return_dict", "output_attentions", "output_hidden_states",
       // Layouts rewrite these. The tensors that they describe are compared.
       "dtype", "torch_dtype", "quantize", "quantization_config"});
}

}  // namespace linsparse::files::checkpoint
