// MindIE-LLM 3.0's layout. The Qwen dialect has a newer loader than the others, with other
// pitfalls, and MindIE's own conversion falls into some of them.
#include <limits>

#include "checkpoint/folder.h"
#include "checkpoint/runtimes/rules.h"
#include "checkpoint/strings.h"
#include "linsparse/blocks.h"
#include "linsparse/printable.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr Index kLeastSplitVocabulary = 128256;

bool is_qwen(const Model& model) { return model.dialect == Dialect::qwen; }

bool splits_embedding(const Model& model) {
  return is_qwen(model) ||
         (model.dialect == Dialect::llama && model.vocab_size >= kLeastSplitVocabulary);
}

/// How many ranks take a zero head in place of their last, if heads are dealt out that way; or 0.
Index short_ranks(const Model& model, Index heads, int tp) {
  const bool is_even = tp % heads == 0 || model.heads == model.kv_heads;
  return is_even ? 0 : round_up(heads, tp) - heads;
}

/// In heads.
Share share_of_heads(const Model& model, Index heads, int rank, int tp) {
  if (tp % heads == 0) return nth_share({}, heads, 1, rank / (tp / heads));
  const Index most = ceil_div(heads, tp);
  if (short_ranks(model, heads, tp) == 0) return nth_share({}, heads, most, rank);
  const Index period = tp / short_ranks(model, heads, tp);
  return {{}, rank * most - ceil_div(rank, period), rank % period == 0 ? most - 1 : most, most};
}

/// Whether each query head lands where a rank's attention pairs it with its own key-value head.
bool keeps_heads_together(const Model& model, int tp) {
  for (int rank = 0; rank < tp; ++rank) {
    const Share queries = share_of_heads(model, model.heads, rank, tp);
    const Share keys = share_of_heads(model, model.kv_heads, rank, tp);
    for (Index head = 0; head < queries.count; ++head) {
      const Index paired = keys.first + head * keys.width / queries.width;
      if (paired != (queries.first + head) * model.kv_heads / model.heads) return false;
    }
  }
  return true;
}

/// Qwen's loader takes a norm's bias only if the description also lists it under its source's name.
/// Returns that name, or "" for any other tensor.
std::string key_for_norm_bias(const std::string& tensor) {
  const std::string plain = replaced(tensor, ".anti.", ".");
  if (!ends_with_any(plain, {".ln_1.bias", ".ln_2.bias"})) return "";
  return renamed(plain, {{"transformer.h.", "model.layers."},
                         {"ln_1", "input_layernorm"},
                         {"ln_2", "post_attention_layernorm"}});
}

constexpr Traits mindie_traits() {
  Traits traits{"MindIE", "part#-of-#", ".anti", Runtime::mindie};
  traits.has_rank_folders = true;
  traits.has_rank_descriptions = true;
  return traits;
}

class Mindie final : public Rules {
 public:
  constexpr Mindie() : Rules(mindie_traits()) {}

  std::string name_on_disk(const Model& model, const Module& module, bool fused) const override {
    std::string name = module.name;
    const char* qkv = is_qwen(model) ? "c_attn" : "query_key_value";
    const char* gate_up = is_qwen(model) ? "w2_w1" : "gate_up_proj";
    if (fused) {
      name = renamed(name, {{"q_proj", qkv},
                            {"k_proj", qkv},
                            {"v_proj", qkv},
                            {"up_proj", gate_up},
                            {"gate_proj", gate_up}});
    }
    if (model.dialect == Dialect::vision_language) {
      return name == kHead ? "language_model." + name : replaced(name, "model.", "");
    }
    if (!is_qwen(model)) return name;
    return renamed(name, {{"model.layers.", "transformer.h."},
                          {"model.embed_tokens", "transformer.wte"},
                          {"model.norm", "transformer.ln_f"},
                          {"self_attn", "attn"},
                          {"input_layernorm", "ln_1"},
                          {"post_attention_layernorm", "ln_2"},
                          {"gate_proj", "w2"},
                          {"up_proj", "w1"},
                          {"o_proj", "c_proj"},
                          {"down_proj", "c_proj"}});
  }

  Share share(const Site& site, const Module& module, bool is_mixed) const override {
    const Model& model = site.model;
    if (module.kind == Kind::embedding) {
      const bool split = splits_embedding(model);
      return nth_share(Axis::cols, model.hidden_size, model.hidden_size / (split ? site.tp : 1),
                       split ? site.rank : 0);
    }
    if (is_mixed || (module.unit != Unit::query_heads && module.unit != Unit::kv_heads)) {
      return Rules::share(site, module, is_mixed);
    }
    const Index width = model.head_dim;
    const Share heads = share_of_heads(model, shared_size(module) / width, site.rank, site.tp);
    return {module.axis, heads.first * width, heads.count * width, heads.width * width};
  }

  void adjust(const Site& site, Group& group) const override {
    const Module& module = group.module;
    Slot& weight = group.slots.at(".weight");
    if (module.kind == Kind::embedding) {
      weight.shape[0] += 1;  // A row of zeros.
    } else if (module.kind == Kind::norm) {
      adjust_norm(site, group);
    } else if (module.is_vision) {
      if (module.shape.size() > 2) weight.shape = {module.shape[0], weight.pieces[0].source.cols};
    } else {
      weight.compressed |= site.recipe.is_half && module.kind == Kind::linear;
      const bool is_qkv = ends_with(group.name, ".c_attn");
      const bool has_bias = is_qkv && site.config.flag("attention_bias", module.has_bias);
      Slot& bias = group.slots.at(".bias");
      bias.need = has_bias ? Need::required : Need::never;
      if (group.is_int8) bias.filler = Filler::zeros;
    }
    if (module.is_vision || module.kind != Kind::linear) {
      weight.compressed = false;
      if (group.is_int8) weight.objection = "must be float for MindIE";
    }
    if (group.is_mixed && is_qwen(site.model)) {
      weight.objection = "is in a group of float and int8 layers, which MindIE's Qwen cannot load";
    }
    if (module.axis != Axis::cols || site.rank == 0) return;
    // The ranks' products are summed, so only one may add a bias.
    group.slots.at(".bias").need = Need::never;
    group.slots.at(".bias").pieces = {};
    if (group.is_int8) group.slots.at(".quant_bias").pieces = {};
  }

  std::optional<Objection> object_to(const Model& model, int tp) const override {
    if (!model.has_own_head_dim && model.head_dim * model.heads != model.hidden_size) {
      return Objection{
          text("MindIE takes the wrong heads of a {} whose head_dim = {} is not "
               "hidden_size / num_attention_heads",
               model.family, model.head_dim)};
    }
    // Two ranks with one query head would both add its output.
    if (tp > model.heads) {
      return Objection{
          text("tensor-parallel size {} is above num_attention_heads = {}", tp, model.heads)};
    }
    if (splits_embedding(model)) {
      if (auto objection = unless_divided({"hidden_size", model.hidden_size}, tp)) return objection;
    }
    for (const auto& [key, heads] : {Model::Size{"num_attention_heads", model.heads},
                                     Model::Size{"num_key_value_heads", model.kv_heads}}) {
      if (tp % std::max<Index>(1, short_ranks(model, heads, tp)) == 0) continue;
      return Objection{text("at tensor-parallel size {}, MindIE takes the wrong heads of {} = {}",
                            tp, key, heads)};
    }
    if (is_qwen(model)) {
      auto objection = unless_even_kv_heads(model, tp);
      if (!objection) {
        objection = unless_divided({"intermediate_size", model.intermediate_size}, tp);
      }
      if (objection) return Objection{objection->message, Objection::Weight::unloadable};
    }
    const bool splits_vision_heads = model.vision_heads % tp != 0;
    if (keeps_heads_together(model, tp) && !splits_vision_heads) return {};
    return Objection{
        text("at tensor-parallel size {}, MindIE {}, so its attention may be wrong", tp,
             splits_vision_heads ? "cuts through the vision tower's heads"
                                 : "separates query heads from their key-value heads"),
        Objection::Weight::doubt};
  }

  bool ignores(const Model& model, const std::string& tensor) const override {
    return tensor == layer_of(model.embedding) + ".norm.bias";
  }

  std::string location(int rank, int tp) const override { return text("part{}-of-{}", rank, tp); }

  std::vector<std::string> keys(const std::string& tensor) const override {
    const std::string key = key_for_norm_bias(tensor);
    return {key.empty() ? tensor : key};
  }

  bool adds_bias(const std::string& tensor, int rank) const override {
    return rank == 0 || !ends_with_any(layer_of(tensor), {".o_proj", ".down_proj", ".c_proj",
                                                          ".attn.proj", ".linear_fc2"});
  }

  /// It allocates what the file has, so only the operator's limit holds, which is for int8.
  Index most_bytes(Dtype dtype, const Shape& dense) const override {
    return dtype == Dtype::int8 ? padded_size(dense[0], dense[1])
                                : std::numeric_limits<Index>::max();
  }

  void check(const Folder& folder, Findings& findings) const override {
    for (const Rank& rank : folder.ranks) {
      for (const auto& [name, tensor] : rank.tensors) {
        if (!ends_with(name, ".quant_bias") || adds_bias(name, rank.number)) continue;
        if (is_zero(whole(tensor), {})) continue;
        findings.add_if_first(
            tensor.fault("expected zeros above rank 0, since MindIE sums the ranks"));
      }
    }
    if (!is_compressed(folder.quant_type)) return;
    if (!folder.config) return findings.add_if_first({kConfigName, "", "is missing"});
    check_config(folder, findings);
    if (folder.model && is_qwen(*folder.model)) check_qwen(folder, findings);
  }

  Loading loading(const std::string& type, int tp) const override {
    if (is_sparse(type) && !is_compressed(type)) {
      return {
          "", "",
          text("not compressed yet, so not {}; {}", compressed_label(type), how_to_convert(type))};
    }
    return {"MindIE", text("worldSize {}", tp),
            "loads only in this runtime, at this tensor-parallel size; `linsparse checkpoint "
            "compress --layout vllm|mindie --tp N` changes either"};
  }

  Plan lay_out(Draft draft) const override {
    const std::string type = compressed_label(draft.description.quant_type());
    Plan plan;
    plan.config = draft.config.with("torch_dtype", "float16").with("quantize", lower_case(type));
    const int tp = static_cast<int>(draft.ranks.size());
    for (int rank = 0; rank < tp; ++rank) {
      const std::string part = location(rank, tp) + "/";
      const Description description = describe_part(draft, draft.ranks[rank], type);
      plan.descriptions[part + description.file_name()] = description;
      plan.weights[text("{}quant_model_weight_{}.safetensors", part, lower_case(type))] = {
          draft.metadata, std::move(draft.ranks[rank])};
    }
    return plan;
  }

 private:
  static void adjust_norm(const Site& site, Group& group) {
    const Recipe& recipe = site.recipe;
    const auto& feeds = group.module.feeds;
    const bool feeds_int8 = std::any_of(feeds.begin(), feeds.end(),
                                        [&](const auto& layer) { return recipe.is_int8(layer); });
    Slot& bias = group.slots.at(".bias");
    bias.need = feeds_int8 ? Need::optional : Need::never;
    bias.filler = Filler::zeros;
    if (recipe.smoothed.count(group.module.name) == 0) return;
    if (!recipe.is_on_disk && (!feeds_int8 || is_qwen(site.model))) return;
    group.keep_both_norms(".anti", ".ori");
    group.slots.at(kOriginal + std::string(".weight")).need = Need::required;
    group.slots.at(kOriginal + std::string(".bias")).need = Need::never;
    if (is_qwen(site.model)) {
      group.slots.at(".weight").objection = "MindIE's Qwen fails on norms with .ori and .anti";
    }
  }

  static Description describe_part(const Draft& draft, const std::vector<OutputTensor>& tensors,
                                   const std::string& type) {
    const Description& source = draft.description;
    Description part;
    part.set(kTypeKey, type);
    part.set("version", source.label("version").empty() ? "0.0.0" : source.label("version"));
    if (source.number("group_size") > 0) part.set_number("group_size", source.number("group_size"));
    for (const auto& [name, values, compress] : tensors) {
      const std::string layer = layer_of(name);
      part.set(name, is_companion(name) ? kW8a8s : kFloat);
      if (compress) {
        for (const char* end : {".weight", ".index", ".info"}) part.set(layer + end, type);
        if (type == kW16a16sc) part.set_number(name + ".outdim", values.shape[0]);
      } else if (type == kW16a16sc && ends_with(name, ".c_attn.bias")) {
        part.set_number(name, values.shape[0]);
      } else if (const std::string key = key_for_norm_bias(name);
                 !key.empty() && !is_zero(values, {})) {
        part.set(key, kFloat);
      }
    }
    return part;
  }

  static void check_config(const Folder& folder, Findings& findings) {
    const Config& config = *folder.config;
    const std::string type = lower_case(folder.quant_type);
    const std::string description = Path(folder.ranks.front().description_file).filename();
    const bool has_root_description = folder.has_entry(kDescriptionName);
    const bool is_implied =
        !has_root_description && (description == kDescriptionName || description.empty());
    if (config.has("quantize") ? lower_case(config.word("quantize")) != type : !is_implied) {
      findings.add_curable(
          {kConfigName, "",
           text("quantize: MindIE needs \"{}\", found {}", type,
                config.has("quantize") ? text("\"{}\"", excerpt(config.word("quantize")))
                : has_root_description
                    ? text("none, and so reads the {} beside it", kDescriptionName)
                    : text("none, and so overlooks {}", description))});
    }
    if (config.word("torch_dtype") != "float16") {
      findings.add_curable({kConfigName, "", "torch_dtype: MindIE needs \"float16\""});
    }
    if (std::none_of(folder.entries.begin(), folder.entries.end(), [](const std::string& name) {
          return contains(name, "tokenizer") || name == "vocab.json";
        })) {
      findings.notes.emplace_back("MindIE needs a tokenizer, and the folder has none");
    }
  }

  static void check_qwen(const Folder& folder, Findings& findings) {
    if (const char* index = "model.safetensors.index.json"; folder.has_entry(index)) {
      findings.add_curable({index, "", "MindIE's Qwen would look for the weights in its files"});
    }
    if (!folder.config->has("transformers_version")) {
      findings.notes.push_back(text("MindIE's Qwen needs transformers_version in {}", kConfigName));
    }
    if (folder.quant_type == kW16a16sc &&
        folder.ranks.front().find("transformer.h.0.attn.c_attn.bias")) {
      findings.notes.emplace_back("MindIE discards c_attn.bias when it loads W16A16SC");
    }
    for (const Rank& rank : folder.ranks) {
      for (const std::string& file : rank.unused_descriptions) {
        findings.add_curable({file, "", "is a second description, on which MindIE's Qwen fails"});
      }
      if (rank.description == nullptr) continue;
      for (const auto& [name, tensor] : rank.tensors) {
        const std::string key = key_for_norm_bias(name);
        if (key.empty() || rank.description->has(key) || is_zero(whole(tensor), {})) continue;
        findings.add_curable(tensor.fault(text(
            "is not zero, and MindIE silently ignores it unless the description lists {}", key)));
      }
    }
  }
};

}  // namespace

const Rules& mindie_rules() {
  static constexpr Mindie kRules;
  return kRules;
}

}  // namespace linsparse::files::checkpoint
