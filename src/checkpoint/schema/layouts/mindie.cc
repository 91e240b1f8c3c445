// MindIE-LLM 3.0's names and splits.
#include <algorithm>

#include "checkpoint/schema/layouts/rules.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

bool splits_embedding(const Architecture& model) {
  constexpr Index kLeastSplitVocabulary = 128256;
  return model.mindie_loader == MindieLoader::qwen ||
         (model.mindie_loader == MindieLoader::llama && model.vocab_size >= kLeastSplitVocabulary);
}

std::string mindie_name(const Architecture& model, const std::string& module) {
  constexpr std::pair<const char*, const char*> kQwenNames[] = {
      {"model.layers.", "transformer.h."},
      {"model.embed_tokens", "transformer.wte"},
      {"model.norm", "transformer.ln_f"},
      {"self_attn", "attn"},
      {"input_layernorm", "ln_1"},
      {"post_attention_layernorm", "ln_2"},
      {"qkv_proj", "c_attn"},
      {"gate_up_proj", "w2_w1"},
      {"gate_proj", "w2"},
      {"up_proj", "w1"},
      {"o_proj", "c_proj"},
      {"down_proj", "c_proj"}};
  std::string name = module;
  if (model.mindie_loader == MindieLoader::qwen) {
    for (const auto& [from, to] : kQwenNames) name = replaced(name, from, to);
    return name;
  }
  name = replaced(name, "qkv_proj", "query_key_value");
  if (model.mindie_loader == MindieLoader::llama) return name;
  return name == kHead ? "language_model." + name : replaced(name, "model.", "");
}

Parallel mindie_parallel(const Sharding& sharding, const Module& module) {
  if (sharding.contents.whole_tables.count(module.name) != 0) return Parallel::replicated;
  if (module.kind != Kind::embedding) return module.parallel;
  // Not by tokens, as in vLLM, but along the hidden size.
  return splits_embedding(sharding.architecture) ? Parallel::row : Parallel::replicated;
}

/// The number of ranks that take a head of zeros in place of their last one.
Index short_ranks(const Architecture& model, Index heads, int tp) {
  const bool is_even = tp % heads == 0 || model.heads == model.kv_heads;
  return is_even ? 0 : round_up(heads, tp) - heads;
}

Range range_of_heads(const Architecture& model, Index heads, int rank, int tp) {
  if (tp % heads == 0) return nth_range(heads, 1, rank / (tp / heads));
  const Index most = ceil_div(heads, tp);
  if (short_ranks(model, heads, tp) == 0) return nth_range(heads, most, rank);
  const Index period = tp / short_ranks(model, heads, tp);
  return {rank * most - ceil_div(rank, period), rank % period == 0 ? most - 1 : most, most};
}

Range mindie_range(const Sharding& sharding, int rank, const Module& module, Index size) {
  const bool has_heads = module.unit == Unit::query_heads || module.unit == Unit::kv_heads;
  if (!has_heads || sharding.is_in_mixed_group(module)) {
    return even_range(sharding, rank, module, size);
  }
  const Index width = sharding.architecture.head_dim;
  const Range heads = range_of_heads(sharding.architecture, size / width, rank, sharding.tp);
  return {heads.first * width, heads.count * width, heads.padded * width};
}

void adjust_norm(const Sharding& sharding, const Module& norm, Slots& slots) {
  const bool feeds_int8 = std::any_of(norm.feeds.begin(), norm.feeds.end(), [&](const auto& layer) {
    return sharding.contents.is_int8(layer);
  });
  slots.at(Role::bias).need = feeds_int8 ? Need::optional : Need::ignored;
  slots.at(Role::bias).filler = Filler::zeros;
  if (sharding.contents.smoothed_norms.count(norm.name) == 0) return;
  keep_both_norms(sharding, norm, mindie_name(sharding.architecture, norm.name) + ".ori", slots);
  slots.at(Role::unsmoothed_weight).need = Need::required;
  slots.at(Role::unsmoothed_bias).need = Need::ignored;
}

void adjust_text_layer(const Sharding& sharding, const Module& layer, Slots& slots) {
  const Architecture& model = sharding.architecture;
  if (sharding.contents.type == QuantType::w16a16s) {
    slots.at(Role::weight).compress_on_write = layer.kind == Kind::linear;
  }
  const bool is_c_attn = model.mindie_loader == MindieLoader::qwen &&
                         layer.unit == Unit::query_heads && layer.parallel == Parallel::column &&
                         !sharding.is_in_mixed_group(layer);
  const bool has_bias = is_c_attn && model.config["attention_bias"].flag(layer.has_bias);
  slots.at(Role::bias).need = has_bias ? Need::required : Need::ignored;
  if (sharding.contents.is_int8(layer.name)) slots.at(Role::bias).filler = Filler::zeros;
}

std::vector<Slot> adjust_for_mindie(const Sharding& sharding, int rank, const Module& module,
                                    Slots& slots) {
  Slot& weight = slots.at(Role::weight);
  if (module.kind == Kind::embedding) {
    weight.shape[0] += 1;  // A row of zeros.
    return {};
  }
  if (module.kind == Kind::norm) {
    adjust_norm(sharding, module, slots);
  } else if (module.is_vision) {
    weight.compress_on_write = false;
    if (module.shape.size() > 2) weight.shape = {module.shape[0], weight.shards[0].rect.cols};
  } else {
    adjust_text_layer(sharding, module, slots);
  }
  if (module.parallel == Parallel::row && rank != 0) {
    // The ranks' products are summed, so only rank 0 may add a bias.
    slots.at(Role::bias).need = Need::ignored;
    slots.at(Role::bias).shards = {};
    if (sharding.contents.is_int8(module.name)) slots.at(Role::quant_bias).shards = {};
  }
  return {};
}

std::string why_mindie_cannot_split(const Architecture& model, int tp) {
  if (model.mindie_loader == MindieLoader::none) return "MindIE has no " + model.family;
  if (!model.is_qwen3 && model.head_dim * model.heads != model.hidden_size) {
    return text(
        "MindIE takes the wrong heads of a {} whose head_dim = {} is not hidden_size / "
        "num_attention_heads",
        model.family, model.head_dim);
  }
  // Two ranks with one query head would both add its output.
  if (tp > model.heads) {
    return text("tensor-parallel size {} is above num_attention_heads = {}", tp, model.heads);
  }
  for (const auto& [key, heads] :
       {std::pair{"num_attention_heads", model.heads}, {"num_key_value_heads", model.kv_heads}}) {
    if (tp % std::max<Index>(1, short_ranks(model, heads, tp)) == 0) continue;
    return text("at tensor-parallel size {}, MindIE takes the wrong heads of {} = {}", tp, key,
                heads);
  }
  return splits_embedding(model) ? why_not_divided({"hidden_size", model.hidden_size}, tp) : "";
}

}  // namespace

const LayoutRules kMindieRules{".anti",      mindie_name,       mindie_parallel,
                               mindie_range, adjust_for_mindie, why_mindie_cannot_split};

std::optional<TensorName> mindie_key_for_bias(const Sharding& sharding, const Slot& slot) {
  if (sharding.architecture.mindie_loader != MindieLoader::qwen || slot.name.role != Role::bias ||
      slot.need == Need::ignored) {
    return {};
  }
  if (slot.module->kind == Kind::norm) return TensorName{slot.module->name, Role::bias};
  if (sharding.contents.type == QuantType::w16a16s) return slot.name.with(Role::bias_outdim);
  return {};
}

std::vector<std::string> tables_split_by_loader(Layout layout, const Architecture& model,
                                                QuantType type, int tp) {
  std::vector<std::string> tables;
  if (layout == Layout::mindie && model.mindie_loader == MindieLoader::llama &&
      dense_form(type) == QuantType::w16a16s && tp > 1) {
    if (splits_embedding(model)) tables.push_back(model.embedding.module);
    if (!model.is_tied) tables.emplace_back(kHead);
  }
  return tables;
}

}  // namespace linsparse::files::checkpoint
