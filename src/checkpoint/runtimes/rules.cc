#include "checkpoint/runtimes/rules.h"

#include "checkpoint/strings.h"
#include "linsparse/files/checkpoint.h"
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

std::string Rules::name_on_disk(const Model& /*model*/, const Module& module,
                                bool /*fused*/) const {
  return module.name;
}

Share Rules::share(const Site& site, const Module& module, bool /*is_mixed*/) const {
  const Index size = shared_size(module);
  return nth_share(module.axis, size, ceil_div(size, site.tp), site.rank);
}

const Rules& rules_of(Layout layout) {
  if (layout == Layout::mindie) return mindie_rules();
  if (layout == Layout::vllm_ascend) return vllm_ascend_rules();
  if (layout == Layout::vllm_mindspore) return vllm_mindspore_rules();
  return unsharded_rules(layout == Layout::modelslim);
}

std::string renamed(std::string name, Renames renames) {
  for (const auto& [from, to] : renames) name = replaced(std::move(name), from, to);
  return name;
}

std::string working_sizes(const Rules& rules, const Model& model) {
  std::vector<std::string> sizes;
  for (int tp = 1; tp <= kMaxRanks; ++tp) {
    if (!rules.object_to(model, tp)) sizes.push_back(text("{}", tp));
  }
  return text("{} runs this model at {}", rules.traits.title,
              sizes.empty() ? "no TP" : "TP " + one_of(sizes));
}

std::optional<Objection> unless_divided(const Model::Size& size, int tp) {
  if (size.value % tp == 0) return {};
  return Objection{
      text("tensor-parallel size {} does not divide {} = {}", tp, size.key, size.value)};
}

std::optional<Objection> unless_even_kv_heads(const Model& model, int tp) {
  if (tp % model.kv_heads == 0) return {};
  return unless_divided({"(and is no multiple of) num_key_value_heads", model.kv_heads}, tp);
}

std::string outgrown(Index size, Index most) {
  return text("takes {} bytes compressed, more than the k * n = {} that a runtime can load", size,
              most);
}

std::string how_to_convert(const std::string& quant_type) {
  return text("`linsparse checkpoint compress --layout {} --tp N` makes {} for a runtime",
              dense_label(quant_type) == kW8a8s ? "vllm|mindie" : "mindie",
              compressed_label(quant_type));
}

}  // namespace linsparse::files::checkpoint
