// vLLM's state dict for each rank, as vllm-ascend loads it on a 310P. vllm-mindspore has its names.
#include "checkpoint/schema/layouts/rules.h"
#include "support/arithmetic.h"
#include "support/scan.h"

namespace linsparse::files::checkpoint {
namespace {

Index padded_vocabulary(const Architecture& architecture) {
  return round_up(architecture.vocab_size, 64);
}

std::string vllm_name(const Architecture& architecture, const std::string& module) {
  if (architecture.vision_heads == 0) return module;
  if (module == kHead) return "language_model." + module;
  if (starts_with(module, "model.visual.")) return replaced(module, "model.", "");
  return replaced(module, "model.language_model.", "language_model.model.");
}

Range vllm_range(const Sharding& sharding, int rank, const Module& module, Index size) {
  const Architecture& model = sharding.architecture;
  if (module.unit == Unit::tokens) {
    return nth_range(size, padded_vocabulary(model) / sharding.tp, rank);
  }
  if (module.unit == Unit::kv_heads && sharding.tp > model.kv_heads) {
    return nth_range(size, model.head_dim, rank / (sharding.tp / model.kv_heads));
  }
  return even_range(sharding, rank, module, size);
}

/// The scales of a float8 key-value cache. vLLM has had them since 2026, and leaves them at 1.
std::vector<Slot> attention_scales(const Architecture& architecture, const Module& o_proj) {
  std::vector<Slot> slots;
  for (const char* scale :
       {"attn._q_scale", "attn._k_scale", "attn._v_scale", "attn._prob_scale"}) {
    const std::string name = replaced(o_proj.name, "o_proj", scale);
    const Shard shard{{name}, Dtype::float32, {}, {0, 0, 1, 1}};
    slots.push_back({&o_proj, TensorName{vllm_name(architecture, name)}, Dtype::float32, Shape{},
                     std::vector{shard}, Need::optional, Filler::one});
  }
  return slots;
}

std::vector<Slot> adjust_for_vllm(const Sharding& sharding, int /*rank*/, const Module& module,
                                  Slots& slots) {
  if (module.kind == Kind::embedding && sharding.architecture.is_tied) {
    slots.at(Role::weight).need = Need::forbidden;  // The head's weight stands for both.
  }
  if (const auto bias = slots.find(Role::bias); bias != slots.end()) {
    const bool is_norm = module.kind == Kind::norm;
    const bool has_bias = is_norm ? sharding.contents.norms_have_bias : module.has_bias;
    bias->second.need = has_bias ? Need::required : Need::forbidden;
    if (is_norm || sharding.contents.is_int8(module.name)) bias->second.filler = Filler::zeros;
  }
  const bool is_o_proj = module.unit == Unit::query_heads && module.parallel == Parallel::row;
  return is_o_proj ? attention_scales(sharding.architecture, module) : std::vector<Slot>();
}

std::string why_vllm_cannot_split(const Architecture& model, int tp) {
  if (model.heads % tp != 0) return why_not_divided({"num_attention_heads", model.heads}, tp);
  if (std::string why = why_uneven_kv_heads(model, tp); !why.empty()) return why;
  for (const Architecture::Size& size : model.split_sizes) {
    if (size.value % tp != 0) return why_not_divided(size, tp);
  }
  return why_not_divided({"vocab_size, padded to a multiple of 64,", padded_vocabulary(model)}, tp);
}

}  // namespace

const LayoutRules kVllmRules{kSmoothedSuffix, vllm_name,       as_the_family_says,
                             vllm_range,      adjust_for_vllm, why_vllm_cannot_split};

}  // namespace linsparse::files::checkpoint
