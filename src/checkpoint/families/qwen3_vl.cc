#include "checkpoint/families/decoder.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

void add_vision_tower(const Config& sizes, Model& model) {
  const Index hidden = sizes.size("hidden_size");
  const Index inner = sizes.size("intermediate_size");
  constexpr Index kMaxSide = 256;
  const Index patch = sizes.size("patch_size", kMaxSide);
  const Index merge = sizes.size("spatial_merge_size", kMaxSide);
  const Index merged = hidden * merge * merge;
  model.vision_heads = sizes.size("num_heads");
  model.features.push_back({"vision_config.num_heads", model.vision_heads});
  model.features.push_back({"vision_config.intermediate_size", inner});
  model.features.push_back({"vision_config.hidden_size * spatial_merge_size^2", merged});

  const auto add = [&](const std::string& name, Shape shape) -> Module& {
    Module& module =
        model.modules.emplace_back(Module{"model.visual." + name, Kind::other, std::move(shape)});
    module.has_bias = module.is_vision = true;
    return module;
  };
  const auto linear = [&](const std::string& name, Shape shape, Axis axis) -> Module& {
    Module& module = add(name, std::move(shape));
    module.kind = Kind::linear;
    module.axis = axis;
    module.unit = Unit::features;
    return module;
  };
  const auto merger = [&](const std::string& name, Index norm_size) {
    add(name + ".norm", {norm_size});
    linear(name + ".linear_fc1", {merged, merged}, Axis::rows);
    linear(name + ".linear_fc2", {sizes.size("out_hidden_size"), merged}, Axis::cols);
  };

  add("patch_embed.proj",
      {hidden, sizes.size_or("in_channels", 3), sizes.size("temporal_patch_size"), patch, patch});
  add("pos_embed", {sizes.size("num_position_embeddings"), hidden}).has_bias = false;
  for (Index number = 0; number < sizes.size("depth", kMaxLayers); ++number) {
    const std::string block = text("blocks.{}.", number);
    add(block + "norm1", {hidden});
    linear(block + "attn.qkv", {3 * hidden, hidden}, Axis::rows).sections = 3;
    linear(block + "attn.proj", {hidden, hidden}, Axis::cols);
    add(block + "norm2", {hidden});
    linear(block + "mlp.linear_fc1", {inner, hidden}, Axis::rows);
    linear(block + "mlp.linear_fc2", {hidden, inner}, Axis::cols);
  }
  merger("merger", hidden);
  const Index taps = std::min(sizes.length("deepstack_visual_indexes"), kMaxLayers);
  for (Index number = 0; number < taps; ++number) {
    merger(text("deepstack_merger_list.{}", number), merged);
  }
}

Model build_qwen3_vl(const Config& config) {
  Decoder decoder;
  decoder.dialect = Dialect::vision_language;
  decoder.prefix = "model.language_model.";
  decoder.qkv_bias = config.language().flag("attention_bias");
  decoder.head_norms = true;
  decoder.has_own_head_dim = true;
  Model model = decoder.build(config);
  add_vision_tower(config.section("vision_config"), model);
  return model;
}

}  // namespace

extern const Family kQwen3Vl{"Qwen3-VL", "Qwen3VLForConditionalGeneration", "qwen3_vl",
                             build_qwen3_vl};

}  // namespace linsparse::files::checkpoint
