#include "checkpoint/schema/families/decoder.h"

#include <algorithm>

#include "support/text.h"

namespace linsparse::files::checkpoint {

Json fill_decoder_defaults(const Json& text, const char* defaults) {
  Json filled = text.with_defaults(Json::parse(defaults)).with_defaults(Json::parse(R"({
    "hidden_act": "silu", "rms_norm_eps": 1e-6, "max_position_embeddings": 32768,
    "tie_word_embeddings": false, "rope_parameters": {"rope_theta": 10000.0}})"));
  const Index heads = require_size(filled["num_attention_heads"]);
  if (!filled["num_key_value_heads"]) filled = filled.with("num_key_value_heads", Json::of(heads));
  if (!filled["head_dim"]) {
    filled = filled.with("head_dim", Json::of(require_size(filled["hidden_size"]) / heads));
  }
  const Json rope = filled["rope_parameters"];
  const std::string type = rope["rope_type"].word();
  const char* const original = "original_max_position_embeddings";
  if (rope[original] || (type != "yarn" && type != "llama3" && type != "longrope")) return filled;
  return filled.with("rope_parameters", rope.with(original, filled["max_position_embeddings"]));
}

Json fill_sliding_window(const Json& text) {
  Json filled = text.with_defaults(Json::parse(
      R"({"use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 28})"));
  if (!filled["use_sliding_window"].flag()) {
    filled = filled.without("sliding_window").without("max_window_layers");
  }
  if (filled["layer_types"]) return filled;
  std::vector<std::string> types(require_size(filled["num_hidden_layers"], kMaxLayers));
  for (std::size_t layer = 0; layer < types.size(); ++layer) {
    const bool slides =
        filled["sliding_window"] && layer >= filled["max_window_layers"].number().value_or(0);
    types[layer] = slides ? "sliding_attention" : "full_attention";
  }
  return filled.with("layer_types", Json::list_of(types));
}

Architecture Decoder::build(const Json& config) const {
  Architecture model = begin(config);
  for (const std::string& layer : layers(config)) {
    add_attention(model, layer);
    add_mlp(model, layer);
  }
  add_head(model);
  return model;
}

Architecture Decoder::begin(const Json& config) const {
  const Json sizes = text_config(config);
  Architecture model;
  model.mindie_loader = mindie_loader;
  model.is_qwen3 = is_qwen3;
  model.is_tied = config["tie_word_embeddings"].flag();
  model.hidden_size = require_size(sizes["hidden_size"]);
  model.intermediate_size = require_size(sizes["intermediate_size"]);
  model.vocab_size = require_size(sizes["vocab_size"]);
  model.heads = require_size(sizes["num_attention_heads"]);
  model.kv_heads = require_size(sizes["num_key_value_heads"]);
  model.head_dim = require_size(sizes["head_dim"]);
  model.split_sizes = {{"intermediate_size", model.intermediate_size}};
  model.embedding = {prefix + "embed_tokens", Role::weight};
  const Shape table{model.vocab_size, model.hidden_size};
  model.modules = {
      {model.embedding.module, Kind::embedding, table, Parallel::column, Unit::tokens}};
  return model;
}

std::vector<std::string> Decoder::layers(const Json& config) const {
  std::vector<std::string> names(
      require_size(text_config(config)["num_hidden_layers"], kMaxLayers));
  for (std::size_t number = 0; number < names.size(); ++number) {
    names[number] = text("{}layers.{}.", prefix, number);
  }
  return names;
}

void Decoder::add_attention(Architecture& model, const std::string& layer) const {
  const std::string attention = layer + "self_attn.";
  const Index hidden = model.hidden_size;
  const Index queries = model.heads * model.head_dim;
  const auto add_input = [&](const char* name, Index n, Unit unit) {
    model.modules.push_back({attention + name, Kind::linear, Shape{n, hidden}, Parallel::column,
                             unit, qkv_bias, attention + "qkv_proj"});
  };
  model.modules.push_back(norm(layer + "input_layernorm", hidden,
                               {attention + "q_proj", attention + "k_proj", attention + "v_proj"}));
  add_input("q_proj", has_gated_queries ? 2 * queries : queries, Unit::query_heads);
  add_input("k_proj", model.kv_heads * model.head_dim, Unit::kv_heads);
  add_input("v_proj", model.kv_heads * model.head_dim, Unit::kv_heads);
  if (is_qwen3) {
    model.modules.push_back(norm(attention + "q_norm", model.head_dim));
    model.modules.push_back(norm(attention + "k_norm", model.head_dim));
  }
  model.modules.push_back({attention + "o_proj", Kind::linear, Shape{hidden, queries},
                           Parallel::row, Unit::query_heads, output_bias});
}

void Decoder::add_mlp(Architecture& model, const std::string& layer) const {
  const std::string mlp = layer + "mlp.";
  const Index hidden = model.hidden_size;
  const Index inner = model.intermediate_size;
  const std::vector inputs{mlp + "gate_proj", mlp + "up_proj"};
  model.modules.push_back(norm(layer + "post_attention_layernorm", hidden, inputs));
  for (const std::string& input : inputs) {
    model.modules.push_back({input, Kind::linear, Shape{inner, hidden}, Parallel::column,
                             Unit::features, mlp_bias, mlp + "gate_up_proj"});
  }
  model.modules.push_back({mlp + "down_proj", Kind::linear, Shape{hidden, inner}, Parallel::row,
                           Unit::features, mlp_bias});
}

void Decoder::add_head(Architecture& model) const {
  const Shape table{model.vocab_size, model.hidden_size};
  model.modules.push_back(norm(prefix + "norm", model.hidden_size, {kHead}));
  model.modules.push_back({kHead, Kind::head, table, Parallel::column, Unit::tokens});
}

Module Decoder::norm(std::string name, Index size, std::vector<std::string> feeds) const {
  Module module{std::move(name), norms_add_one ? Kind::other : Kind::norm, {size}};
  module.feeds = std::move(feeds);
  module.may_be_zero = norms_add_one;
  return module;
}

}  // namespace linsparse::files::checkpoint
