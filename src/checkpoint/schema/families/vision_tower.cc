#include "checkpoint/schema/families/vision_tower.h"

#include <algorithm>

#include "support/text.h"

namespace linsparse::files::checkpoint {

Json fill_vision_defaults(const Json& config) {
  const Json defaults = Json::parse(R"({
    "depth": 27, "hidden_size": 1152, "hidden_act": "gelu_pytorch_tanh", "intermediate_size": 4304,
    "num_heads": 16, "in_channels": 3, "patch_size": 16, "spatial_merge_size": 2,
    "temporal_patch_size": 2, "out_hidden_size": 3584, "num_position_embeddings": 2304,
    "rope_parameters": {"rope_theta": 10000.0, "rope_type": "axial"}})");
  return config.with("vision_config",
                     config["vision_config"].without("model_type").with_defaults(defaults));
}

void add_vision_tower(const Json& config, Architecture& model) {
  constexpr Index kMaxSide = 256;
  const Json sizes = config["vision_config"];
  const Index hidden = require_size(sizes["hidden_size"]);
  const Index inner = require_size(sizes["intermediate_size"]);
  const Index patch = require_size(sizes["patch_size"], kMaxSide);
  const Index merge = require_size(sizes["spatial_merge_size"], kMaxSide);
  const Index merged = hidden * merge * merge;
  model.vision_heads = require_size(sizes["num_heads"]);
  model.split_sizes.push_back({"vision_config.num_heads", model.vision_heads});
  model.split_sizes.push_back({"vision_config.intermediate_size", inner});
  model.split_sizes.push_back({"vision_config.hidden_size * spatial_merge_size^2", merged});

  const auto add = [&](const std::string& name, Shape shape,
                       Parallel parallel = Parallel::replicated) -> Module& {
    const Kind kind = parallel == Parallel::replicated ? Kind::other : Kind::linear;
    Module module{"model.visual." + name, kind, std::move(shape), parallel};
    module.has_bias = module.is_vision = true;
    return model.modules.emplace_back(std::move(module));
  };
  const auto add_merger = [&](const std::string& name, Index norm_size) {
    add(name + ".norm", {norm_size});
    add(name + ".linear_fc1", {merged, merged}, Parallel::column);
    add(name + ".linear_fc2", {require_size(sizes["out_hidden_size"]), merged}, Parallel::row);
  };

  add("patch_embed.proj", {hidden, require_size(sizes["in_channels"]),
                           require_size(sizes["temporal_patch_size"]), patch, patch});
  add("pos_embed", {require_size(sizes["num_position_embeddings"]), hidden}).has_bias = false;
  for (Index number = 0; number < require_size(sizes["depth"], kMaxLayers); ++number) {
    const std::string block = text("blocks.{}.", number);
    add(block + "norm1", {hidden});
    add(block + "attn.qkv", {3 * hidden, hidden}, Parallel::column).bands.assign(3, hidden);
    add(block + "attn.proj", {hidden, hidden}, Parallel::row);
    add(block + "norm2", {hidden});
    add(block + "mlp.linear_fc1", {inner, hidden}, Parallel::column);
    add(block + "mlp.linear_fc2", {hidden, inner}, Parallel::row);
  }
  add_merger("merger", hidden);
  const Index deep = std::min<Index>(sizes["deepstack_visual_indexes"].items().size(), kMaxLayers);
  for (Index number = 0; number < deep; ++number) {
    add_merger(text("deepstack_merger_list.{}", number), merged);
  }
}

}  // namespace linsparse::files::checkpoint
