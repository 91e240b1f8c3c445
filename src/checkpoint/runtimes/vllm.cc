// vLLM's state dict for each rank, as vllm-ascend loads it on a 310P; and vllm-mindspore, which has
// the same names.
#include "checkpoint/folder.h"
#include "checkpoint/runtimes/rules.h"
#include "checkpoint/strings.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

using Rename = std::pair<std::string_view, std::string_view>;

constexpr Rename kFusions[] = {{".q_proj.", ".qkv_proj."},
                               {".k_proj.", ".qkv_proj."},
                               {".v_proj.", ".qkv_proj."},
                               {".gate_proj.", ".gate_up_proj."},
                               {".up_proj.", ".gate_up_proj."}};
constexpr Rename kVisionLanguagePrefixes[] = {{"model.language_model.", "language_model.model."},
                                              {"lm_head.", "language_model.lm_head."},
                                              {"model.visual.", "visual."}};
constexpr const char* kAttentionScales[] = {"_q_scale", "_k_scale", "_v_scale", "_prob_scale"};
constexpr const char* kQuantizationConfig = "quantization_config";

Index padded_vocabulary(const Model& model) { return round_up(model.vocab_size, 64); }

class Vllm : public Rules {
 public:
  using Rules::Rules;

  std::string name_on_disk(const Model& model, const Module& module, bool) const override {
    std::string name = module.name + ".";
    for (const auto& [part, fused] : kFusions) name = replaced(name, part, fused);
    for (const auto& [source, disk] : kVisionLanguagePrefixes) {
      if (model.dialect != Dialect::vision_language || !starts_with(name, source)) continue;
      name = replaced(name, source, disk);
    }
    return layer_of(name);
  }

  std::vector<std::string> keys(const std::string& tensor) const override {
    std::string name = tensor;
    for (const auto& [source, disk] : kVisionLanguagePrefixes) {
      if (starts_with(tensor, disk)) name = replaced(tensor, disk, source);
    }
    std::vector<std::string> names;
    for (const auto& [part, fused] : kFusions) {
      if (contains(name, fused)) names.push_back(replaced(name, fused, part));
    }
    return names.empty() ? std::vector{name} : names;
  }

  Share share(const Site& site, const Module& module, bool is_mixed) const override {
    const Model& model = site.model;
    if (module.unit == Unit::vocabulary) {
      return nth_share(Axis::rows, model.vocab_size, padded_vocabulary(model) / site.tp, site.rank);
    }
    if (module.unit == Unit::kv_heads && site.tp > model.kv_heads) {
      return nth_share(Axis::rows, shared_size(module), model.head_dim,
                       site.rank / (site.tp / model.kv_heads));
    }
    return Rules::share(site, module, is_mixed);
  }

  void adjust(const Site& site, Group& group) const override {
    const Module& module = group.module;
    Slot& weight = group.slots.at(".weight");
    if (module.kind == Kind::embedding) {
      if (site.model.tied) reject(weight, "is tied, so vLLM takes only the head's weight");
      return;
    }
    if (module.kind == Kind::head && group.is_int8) weight.objection = "must be float for vLLM";

    const bool is_norm = module.kind == Kind::norm;
    Slot& bias = group.slots.at(".bias");
    if (is_norm ? site.recipe.description->mentions_norm_bias() : module.has_bias) {
      bias.need = Need::required;
      if (is_norm || group.is_int8) bias.filler = Filler::zeros;
    } else {
      reject(bias, is_norm ? "fails the load, since no key of the description has \"norm.bias\""
                           : text("fails the load: vLLM's {} has no such bias", site.model.family));
    }

    if (module.unit != Unit::query_heads || module.axis != Axis::cols) return;
    for (const char* scale : kAttentionScales) {
      const std::string end = std::string(".attn.") + scale;
      const Piece piece{layer_of(module.name) + end, Dtype::float32, {}, {0, 0, 1, 1}};
      // Older versions of vLLM have none.
      group.slots[end] = {
          &module,    layer_of(group.name) + end, piece.dtype, {}, {piece}, Need::optional,
          Filler::one};
    }
  }

  std::optional<Objection> object_to(const Model& model, int tp) const override {
    if (auto objection = unless_divided({"num_attention_heads", model.heads}, tp)) return objection;
    if (auto objection = unless_even_kv_heads(model, tp)) return objection;
    for (const Model::Size& size : model.features) {
      if (auto objection = unless_divided(size, tp)) return objection;
    }
    return unless_divided({"vocab_size, padded to a multiple of 64,", padded_vocabulary(model)},
                          tp);
  }

  bool adds_bias(const std::string& tensor, int rank) const override {
    return rank == 0 ||
           !ends_with_any(layer_of(tensor), {".o_proj", ".down_proj", ".attn.proj", ".linear_fc2"});
  }

 protected:
  ~Vllm() = default;

 private:
  static void reject(Slot& slot, std::string objection) {
    slot.need = Need::never;
    slot.objection = std::move(objection);
  }
};

constexpr Traits ascend_traits() {
  Traits traits{"vLLM", "model-rank-#-part-#.safetensors"};
  traits.has_source_keys = true;
  traits.ignores_extras = false;
  traits.holds_half = false;
  traits.allocates_dense = true;
  return traits;
}

class VllmAscend final : public Vllm {
 public:
  constexpr VllmAscend() : Vllm(ascend_traits()) {}

  std::string location(int rank, int /*tp*/) const override {
    return text("model-rank-{}-part-0.safetensors", rank);
  }

  /// Nothing records the TP, but the rows of a fused attention layer reveal it.
  int find_tp(const Folder& folder) const override try {
    const Config sizes = folder.config.value_or(Config()).language();
    const Index heads = sizes.size("num_attention_heads");
    const Index kv_heads = sizes.size_or("num_key_value_heads", heads);
    const Index head_dim = sizes.size_or("head_dim", sizes.size("hidden_size") / heads);
    const Index rows = qkv_rows(folder);
    for (int tp = 1; tp <= std::min<Index>(heads, kMaxRanks); ++tp) {
      if (heads % tp != 0 || (kv_heads % tp != 0 && tp % kv_heads != 0)) continue;
      if ((heads / tp + 2 * ceil_div(kv_heads, tp)) * head_dim == rows) return tp;
    }
    return 0;
  } catch (const Error&) {
    return 0;
  }

  void check(const Folder& folder, Findings& findings) const override {
    if (!is_compressed(folder.quant_type)) return;
    if (!folder.config) {
      findings.add_if_first({kConfigName, "", "is missing"});
    } else if (folder.config->has(kQuantizationConfig) ||
               folder.config->language().has(kQuantizationConfig)) {
      findings.add_curable(
          {kConfigName, "", "has a quantization_config, which vLLM would read as the description"});
    }
    const std::string& description = folder.ranks.front().description_file;
    if (!description.empty() && description != kDescriptionName) {
      findings.add_curable({description, "", text("must be named {} for vLLM", kDescriptionName)});
    }
    const Rank& first = folder.ranks.front();
    const bool has_scales =
        std::any_of(first.tensors.begin(), first.tensors.end(),
                    [](auto& entry) { return contains(entry.first, ".self_attn.attn._"); });
    if (!has_scales && first.all_read && folder.model) {
      findings.notes.emplace_back(
          "it has no self_attn.attn._q_scale or the like, which vLLM 0.35 needs: compressing it "
          "again adds them");
    }
    for (const Rank& rank : folder.ranks) {
      if (rank.all_read) check_rank(rank, has_scales, findings);
    }
  }

  Loading loading(const std::string& type, int tp) const override {
    if (type == kW8a8s) {
      return {"", "", "not compressed yet, so not W8A8SC; " + how_to_convert(type)};
    }
    const std::string sharded = text("--load-format sharded_state --tensor-parallel-size {}", tp);
    const std::string only = "loads only in this runtime, at this tensor-parallel size";
    if (type != kW8a8sc) return {"vllm-ascend", sharded, only};
    return {"vllm-ascend", "--quantization ascend " + sharded + " --dtype float16",
            only + "; `linsparse checkpoint compress --layout vllm|mindie --tp N` changes either"};
  }

  Plan lay_out(Draft draft) const override {
    Plan plan;
    plan.config = draft.config.without(kQuantizationConfig);
    Description& description = plan.descriptions[kDescriptionName] = draft.description;
    for (const std::string& key : description.labelled_keys()) {
      if (ends_with(key, ".weight") && description.label(key) == kW8a8s) {
        description.set(key, kW8a8sc);
      }
    }
    description.set(kTypeKey, kW8a8sc);
    description.set("version", "1.0.0");
    for (std::size_t rank = 0; rank < draft.ranks.size(); ++rank) {
      plan.weights[location(rank, 0)] = {draft.metadata, std::move(draft.ranks[rank])};
    }
    return plan;
  }

 private:
  static Index qkv_rows(const Folder& folder) {
    for (const Rank& rank : folder.ranks) {
      for (const auto& [name, tensor] : rank.tensors) {
        if ((ends_with(name, ".qkv_proj.deq_scale") && tensor.shape.size() == 1) ||
            (ends_with(name, ".qkv_proj.weight") && tensor.shape.size() == 2)) {
          return tensor.shape[0];
        }
      }
    }
    return -1;
  }

  static void check_rank(const Rank& rank, bool has_scales, Findings& findings) {
    for (const auto& [name, tensor] : rank.tensors) {
      const std::string layer = layer_of(name);
      if (tensor.is_compressed() && rank.folded.count(layer + ".info") == 0) {
        findings.add_curable(
            {tensor.file, layer + ".info", "is missing, and vllm-ascend requires it"});
      }
      if (!has_scales || !ends_with(name, ".self_attn.o_proj.weight")) continue;
      for (const char* end : kAttentionScales) {
        const std::string scale = layer_of(layer) + ".attn." + end;
        if (rank.find(scale) == nullptr) {
          findings.add_if_first({rank.location, scale, "is missing"});
        }
      }
    }
  }
};

constexpr Traits mindspore_traits() {
  Traits traits{"vllm-mindspore", "rank_#"};
  traits.has_rank_folders = true;
  traits.labels_compression = false;
  traits.has_one_input_scale = false;
  traits.is_mapped = false;
  return traits;
}

/// Known from its source alone, which does not say how every tensor is split.
class VllmMindspore final : public Vllm {
 public:
  constexpr VllmMindspore() : Vllm(mindspore_traits()) {}

  std::string location(int rank, int /*tp*/) const override { return text("rank_{}", rank); }

  void check(const Folder& folder, Findings& findings) const override {
    for (const Rank& rank : folder.ranks) {
      for (const std::string& layer : rank.layers) {
        if (!rank.weight(layer).is_compressed() || rank.description == nullptr) continue;
        for (const std::string& key : {layer + ".weight.shape", layer + ".index.shape"}) {
          if (rank.description->has(key)) continue;
          return findings.notes.push_back(text(
              "{} lacks keys that vllm-mindspore reads, such as {}", rank.description_file, key));
        }
      }
    }
  }

  Loading loading(const std::string& type, int tp) const override {
    if (type == kW8a8s) return {"", "", "not compressed yet, so not W8A8SC"};
    return {"vllm-mindspore",
            text("--quantization golden-stick --load-format sparse_quant --tensor-parallel-size {}",
                 tp),
            "loads only in this runtime, at this tensor-parallel size"};
  }

  Plan lay_out(Draft /*draft*/) const override {
    fail(Status::invalid_param, "layout: vllm-mindspore's cannot be written");
  }
};

}  // namespace

const Rules& vllm_ascend_rules() {
  static constexpr VllmAscend kRules;
  return kRules;
}

const Rules& vllm_mindspore_rules() {
  static constexpr VllmMindspore kRules;
  return kRules;
}

}  // namespace linsparse::files::checkpoint
