#include "checkpoint/schema/families/decoder.h"
#include "checkpoint/schema/families/vision_tower.h"

namespace linsparse::files::checkpoint {
namespace {

Json fill_qwen3_vl_defaults(const Json& config) {
  const Json text = fill_decoder_defaults(config["text_config"], R"({
    "model_type": "qwen3_vl_text", "head_dim": 128, "attention_bias": false,
    "max_position_embeddings": 128000,
    "rope_parameters": {"rope_theta": 500000.0, "mrope_section": [24, 20, 20]}})");
  // Only the flag at the top ties the head.
  return fill_vision_defaults(config)
      .with("text_config", text.without("tie_word_embeddings"))
      .with_defaults(Json::parse(R"({
        "tie_word_embeddings": false, "image_token_id": 151655, "video_token_id": 151656,
        "vision_start_token_id": 151652, "vision_end_token_id": 151653,
        "vision_config": {"deepstack_visual_indexes": [8, 16, 24]}})"));
}

Architecture build_qwen3_vl(const Json& config) {
  Decoder decoder;
  decoder.prefix = "model.language_model.";
  decoder.mindie_loader = MindieLoader::qwen_vl;
  decoder.is_qwen3 = true;
  decoder.qkv_bias = text_config(config)["attention_bias"].flag();
  Architecture model = decoder.build(config);
  add_vision_tower(config, model);
  return model;
}

}  // namespace

extern const Family kQwen3Vl{"Qwen3-VL", "Qwen3VLForConditionalGeneration", "qwen3_vl",
                             fill_qwen3_vl_defaults, build_qwen3_vl};

}  // namespace linsparse::files::checkpoint
