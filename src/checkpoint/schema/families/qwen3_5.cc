// Dense Qwen3.5. Most of its layers have linear attention (a gated delta net), and the others
// Qwen3's attention with a gate on its output.
#include "checkpoint/schema/families/decoder.h"
#include "checkpoint/schema/families/vision_tower.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr const char* kLinear = "linear_attention";
constexpr const char* kFull = "full_attention";

Json fill_qwen3_5_defaults(const Json& config) {
  Json text = fill_decoder_defaults(config["text_config"], R"({
    "model_type": "qwen3_5_text", "head_dim": 256, "num_key_value_heads": 4,
    "attention_bias": false, "attn_output_gate": true, "full_attention_interval": 4,
    "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_value_head_dim": 128,
    "linear_num_key_heads": 16, "linear_num_value_heads": 32,
    "rope_parameters": {"partial_rotary_factor": 0.25, "mrope_section": [11, 11, 10]}})");
  if (!text["layer_types"]) {
    const std::size_t interval = require_size(text["full_attention_interval"]);
    std::vector<std::string> types(require_size(text["num_hidden_layers"], kMaxLayers), kLinear);
    for (std::size_t layer = interval; layer <= types.size(); layer += interval) {
      types[layer - 1] = kFull;
    }
    text = text.with("layer_types", Json::list_of(types));
  }
  return fill_vision_defaults(config)
      .with("text_config", text.without("full_attention_interval"))
      .with_defaults(Json::parse(R"({
        "tie_word_embeddings": false, "image_token_id": 248056, "video_token_id": 248057,
        "vision_start_token_id": 248053, "vision_end_token_id": 248054,
        "vision_config": {"deepstack_visual_indexes": []}})"));
}

void add_linear_attention(const Json& sizes, const Decoder& decoder, const std::string& layer,
                          Architecture& model) {
  const std::string attention = layer + "linear_attn.";
  const Index hidden = model.hidden_size;
  const Index heads = require_size(sizes["linear_num_value_heads"]);
  const Index head_dim = require_size(sizes["linear_value_head_dim"]);
  const Index values = heads * head_dim;
  const Index keys =
      require_size(sizes["linear_num_key_heads"]) * require_size(sizes["linear_key_head_dim"]);
  const Index channels = 2 * keys + values;
  const auto add = [&](const char* name, Kind kind, Shape shape, Parallel parallel) -> Module& {
    return model.modules.emplace_back(Module{attention + name, kind, std::move(shape), parallel});
  };
  const auto add_input = [&](const char* name, Index n, const char* fused) -> Module& {
    Module& input = add(name, Kind::linear, {n, hidden}, Parallel::column);
    input.fused_name = attention + fused;
    return input;
  };

  model.modules.push_back(decoder.norm(layer + "input_layernorm", hidden));
  add_input("in_proj_qkv", channels, "in_proj_qkvz").bands = {keys, keys, values};
  add_input("in_proj_z", values, "in_proj_qkvz");
  add_input("in_proj_b", heads, "in_proj_ba");
  add_input("in_proj_a", heads, "in_proj_ba");
  const Shape kernel{channels, 1, require_size(sizes["linear_conv_kernel_dim"])};
  add("conv1d", Kind::other, kernel, Parallel::column).bands = {keys, keys, values};
  for (const auto& [name, dtype] :
       {std::pair{"A_log", Dtype::float32}, {"dt_bias", Dtype::float16}}) {
    Module& parameter = add(name, Kind::other, {heads}, Parallel::column);
    parameter.role = Role::other;
    parameter.dtype = dtype;
    parameter.may_be_zero = true;
  }
  add("norm", Kind::other, {head_dim}, Parallel::replicated);
  add("out_proj", Kind::linear, {hidden, values}, Parallel::row);
}

Architecture build_qwen3_5(const Json& config) {
  const Json sizes = config["text_config"];
  Decoder decoder;
  decoder.prefix = "model.language_model.";
  decoder.is_qwen3 = true;
  decoder.qkv_bias = sizes["qkv_bias"].flag();
  decoder.has_gated_queries = sizes["attn_output_gate"].flag();
  decoder.norms_add_one = true;

  Architecture model = decoder.begin(config);
  model.is_tied = sizes["tie_word_embeddings"].flag();  // vLLM ignores the flag at the top.
  model.draft_head_prefix = "mtp.";
  for (const char* key : {"linear_num_key_heads", "linear_num_value_heads"}) {
    model.split_sizes.push_back({key, require_size(sizes[key])});
  }
  const std::vector<std::string> layers = decoder.layers(config);
  const std::vector<Json> types = sizes["layer_types"].items();
  for (std::size_t number = 0; number < layers.size(); ++number) {
    const std::string type = number < types.size() ? types[number].word() : "";
    if (type == kLinear) {
      add_linear_attention(sizes, decoder, layers[number], model);
    } else if (type == kFull) {
      decoder.add_attention(model, layers[number]);
    } else {
      fail_at({kConfigName}, Status::invalid_file, "{}: expected \"{}\" or \"{}\" for layer {}",
              sizes["layer_types"].path(), kLinear, kFull, number);
    }
    decoder.add_mlp(model, layers[number]);
  }
  decoder.add_head(model);
  add_vision_tower(config, model);
  return model;
}

}  // namespace

extern const Family kQwen35{"Qwen3.5", "Qwen3_5ForConditionalGeneration", "qwen3_5",
                            fill_qwen3_5_defaults, build_qwen3_5};

}  // namespace linsparse::files::checkpoint
