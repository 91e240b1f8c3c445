#include "checkpoint/families/decoder.h"

#include <algorithm>

#include "support/text.h"

namespace linsparse::files::checkpoint {

Model Decoder::build(const Config& config) const {
  const Config sizes = config.language();
  Model model;
  model.dialect = dialect;
  model.has_own_head_dim = has_own_head_dim;
  model.tied = config.flag("tie_word_embeddings");
  model.embedding = prefix + "embed_tokens";
  const Index hidden = model.hidden_size = sizes.size("hidden_size");
  const Index inner = model.intermediate_size = sizes.size("intermediate_size");
  const Index layers = sizes.size("num_hidden_layers", kMaxLayers);
  model.vocab_size = sizes.size("vocab_size");
  model.heads = sizes.size("num_attention_heads");
  model.kv_heads = sizes.size_or("num_key_value_heads", model.heads);
  model.head_dim = sizes.size_or("head_dim", std::max<Index>(1, hidden / model.heads));
  model.features = {{"intermediate_size", inner}};
  const Index queries = model.heads * model.head_dim;
  const Index keys = model.kv_heads * model.head_dim;

  auto& modules = model.modules;
  const auto norm = [&](std::string name, Index size, std::vector<std::string> feeds = {}) {
    modules.push_back({std::move(name), Kind::norm, {size}});
    modules.back().feeds = std::move(feeds);
  };
  const auto by_rows = [&](std::string name, Index rows, Unit unit, bool bias) {
    modules.push_back({std::move(name), Kind::linear, {rows, hidden}, Axis::rows, unit, bias});
  };
  const auto by_cols = [&](std::string name, Index cols, Unit unit, bool bias) {
    modules.push_back({std::move(name), Kind::linear, {hidden, cols}, Axis::cols, unit, bias});
  };
  const Shape table{model.vocab_size, hidden};

  modules.push_back({model.embedding, Kind::embedding, table, Axis::rows, Unit::vocabulary});
  for (Index number = 0; number < layers; ++number) {
    const std::string layer = text("{}layers.{}.", prefix, number);
    const std::string attention = layer + "self_attn.";
    const std::string mlp = layer + "mlp.";
    norm(layer + "input_layernorm", hidden,
         {attention + "q_proj", attention + "k_proj", attention + "v_proj"});
    by_rows(attention + "q_proj", queries, Unit::query_heads, qkv_bias);
    by_rows(attention + "k_proj", keys, Unit::kv_heads, qkv_bias);
    by_rows(attention + "v_proj", keys, Unit::kv_heads, qkv_bias);
    if (head_norms) {
      norm(attention + "q_norm", model.head_dim);
      norm(attention + "k_norm", model.head_dim);
    }
    by_cols(attention + "o_proj", queries, Unit::query_heads, output_bias);
    norm(layer + "post_attention_layernorm", hidden, {mlp + "gate_proj", mlp + "up_proj"});
    by_rows(mlp + "gate_proj", inner, Unit::features, mlp_bias);
    by_rows(mlp + "up_proj", inner, Unit::features, mlp_bias);
    by_cols(mlp + "down_proj", inner, Unit::features, mlp_bias);
  }
  norm(prefix + "norm", hidden, {kHead});
  modules.push_back({kHead, Kind::head, table, Axis::rows, Unit::vocabulary});
  return model;
}

}  // namespace linsparse::files::checkpoint
