#include "checkpoint/schema/layouts.h"

#include <algorithm>

#include "checkpoint/schema/layouts/rules.h"
#include "support/arithmetic.h"
#include "support/names.h"

namespace linsparse::files {
namespace {
constexpr Names<Layout, 5> kLayouts{
    "layout", {"huggingface", "modelslim", "mindie", "vllm-ascend", "vllm-mindspore"}};
}

std::string_view name(Layout layout) { return kLayouts.of(layout); }

Layout parse_layout(std::string_view name) {
  return name == "vllm" ? Layout::vllm_ascend : kLayouts.parse(name);
}

}  // namespace linsparse::files

namespace linsparse::files::checkpoint {

const LayoutRules& rules_of(Layout layout) {
  if (layout == Layout::mindie) return kMindieRules;
  return is_sharded(layout) ? kVllmRules : kUnshardedRules;
}

std::string title_of(Layout layout) {
  if (!is_sharded(layout)) return "an unsharded checkpoint";
  return std::string(layout == Layout::mindie ? "MindIE" : name(layout));
}

std::string rank_location(Layout layout, int rank, int tp) {
  if (layout == Layout::mindie) return text("part{}-of-{}", rank, tp);
  if (layout == Layout::vllm_mindspore) return text("rank_{}", rank);
  return text("model-rank-{}-part-0.safetensors", rank);
}

std::string disk_name(Layout layout, const Architecture& architecture, const std::string& module) {
  return rules_of(layout).disk_name(architecture, module);
}

std::string smoothed_name(Layout layout, const Architecture& architecture, const Module& norm) {
  return disk_name(layout, architecture, norm.name) + rules_of(layout).smoothed_suffix;
}

std::string why_unsplittable(Layout layout, const Architecture& architecture, int tp) {
  return rules_of(layout).why_unsplittable(architecture, tp);
}

std::string why_not_divided(const Architecture::Size& size, int tp) {
  if (size.value % tp == 0) return "";
  return text("tensor-parallel size {} does not divide {} = {}", tp, size.key, size.value);
}

std::string why_uneven_kv_heads(const Architecture& architecture, int tp) {
  if (tp % architecture.kv_heads == 0) return "";
  return why_not_divided({"(and is no multiple of) num_key_value_heads", architecture.kv_heads},
                         tp);
}

Range nth_range(Index size, Index length, Index number) {
  const Index first = std::min(size, number * length);
  return {first, std::min(length, size - first), length};
}

Range even_range(const Sharding& sharding, int rank, const Module& /*module*/, Index size) {
  return nth_range(size, ceil_div(size, sharding.tp), rank);
}

Parallel as_the_family_says(const Sharding& /*sharding*/, const Module& module) {
  return module.parallel;
}

void keep_both_norms(const Sharding& sharding, const Module& norm,
                     const std::string& unsmoothed_name, Slots& slots) {
  for (const auto& [role, unsmoothed] :
       {std::pair{Role::weight, Role::unsmoothed_weight}, {Role::bias, Role::unsmoothed_bias}}) {
    Slot& before = slots[unsmoothed] = slots.at(role);
    before.name.module = unsmoothed_name;
    before.shards[0].tensor.role = unsmoothed;
    before.need = Need::optional;
    before.filler = Filler::none;
    slots.at(role).name.module = smoothed_name(sharding.layout, sharding.architecture, norm);
  }
  slots.at(Role::bias).filler = Filler::zeros;
}

}  // namespace linsparse::files::checkpoint
