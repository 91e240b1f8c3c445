// The pitfalls of MindIE-LLM 3.0. Qwen2 and Qwen3, "Qwen" below, have a newer loader than Llama and
// Qwen3-VL. MindIE's own conversion falls into some of these.
#include "checkpoint/verify/quant_bias.h"
#include "checkpoint/verify/runtimes.h"
#include "checkpoint/verify/side_files.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

bool is_qwen(const Architecture& model) { return model.mindie_loader == MindieLoader::qwen; }
bool is_qwen_vl(const Architecture& model) { return model.mindie_loader == MindieLoader::qwen_vl; }

/// MindIE never reorders heads, so only some splits leave each query head with its key-value head.
bool keeps_heads_together(const Architecture& model, int tp) {
  const Index padding = round_up(model.heads, tp) - model.heads;
  return model.heads == model.kv_heads || model.kv_heads % tp == 0 ||
         (tp % model.kv_heads == 0 && (padding == 0 || tp % padding == 0));
}

/// The sizes that TP must divide.
std::vector<Architecture::Size> divided_sizes(const Sharding& sharding) {
  const Architecture& model = sharding.architecture;
  if (is_qwen(model)) {
    return {{"intermediate_size", model.intermediate_size}, {"vocab_size", model.vocab_size}};
  }
  if (is_qwen_vl(model)) {
    return {{"num_attention_heads", model.heads}, {"vision_config.num_heads", model.vision_heads}};
  }
  // Layers that are not fused are split without regard to heads.
  const bool has_unfused_heads =
      std::any_of(model.modules.begin(), model.modules.end(), [&](const Module& module) {
        return module.unit == Unit::kv_heads && sharding.is_in_mixed_group(module);
      });
  if (!has_unfused_heads) return {};
  return {{"(as it must if q, k and v are not all int8 or all float) num_key_value_heads",
           model.kv_heads}};
}

void check_settings(const Architecture& model, Findings& findings) {
  const Json settings = text_config(model.config);
  const Json rope = settings["rope_parameters"];
  const std::string type = rope["rope_type"].word();
  const auto add = [&](Severity severity, std::string message) {
    findings.add(severity, Code::unsupported_model, {kConfigName}, std::move(message));
  };
  if (settings["hidden_act"].word() != "silu") {
    add(Severity::miscomputed, "hidden_act: MindIE ignores it, and always applies SiLU");
  }
  if (type == "linear") add(Severity::unloadable, "MindIE refuses the rope_scaling \"linear\"");
  if (type == "dynamic" && is_qwen(model)) {
    add(Severity::miscomputed, "MindIE's Qwen computes the rope_scaling \"dynamic\" as linear");
  }
  if (type == "llama3" && settings["max_position_embeddings"].number() >
                              rope["original_max_position_embeddings"].number()) {
    add(Severity::note,
        "MindIE drops the rope_scaling \"llama3\" after its warm-up, so its logits will differ "
        "from "
        "Transformers'. It runs every Llama 3.1 so, in float too, and no file can change that");
  }
}

void check_raw_config(const Folder& folder, Findings& findings) {
  const Json& config = folder.config;
  const Architecture& model = folder.architecture;
  const auto add = [&](Severity severity, std::string message) {
    findings.add(severity, Code::runtime_config, {kConfigName}, std::move(message));
  };
  const std::string description = Path(folder.ranks.front().description_file).filename();
  const bool is_type_implied = !folder.has_entry(kDescriptionName) &&
                               (description == kDescriptionName || description.empty());
  const Json quantize = config["quantize"];
  if (quantize ? parse_quant_type(quantize.word()) != folder.type : !is_type_implied) {
    add(Severity::unloadable,
        text("quantize: MindIE needs \"{}\", found {}", lower_label_of(folder.type),
             quantize ? quantize.summary()
             : folder.has_entry(kDescriptionName)
                 ? text("none, and so reads the {} beside it", kDescriptionName)
                 : text("none, and so overlooks {}", description)));
  }
  const bool dtype_counts = config["dtype"] && config["torch_dtype"];
  const Json dtype = is_qwen_vl(model) ? config["text_config"]["dtype"]
                                       : config[dtype_counts ? "dtype" : "torch_dtype"];
  if (dtype.word() != "float16") {
    add(Severity::unloadable,
        text("{}: MindIE needs \"float16\", found {}", dtype.path(), dtype.summary()));
  }
  if (is_qwen(model) && !config["transformers_version"]) {
    add(Severity::unloadable, "transformers_version: MindIE's Qwen needs it");
  }
  const std::string misread = model.is_known() ? why_mindie_misreads_rope(config, model) : "";
  if (!misread.empty()) add(Severity::miscomputed, misread);
}

void check_descriptions(const Folder& folder, const Rank& rank, Findings& findings) {
  const auto add = [&](const std::string& file, std::string message) {
    findings.add(Severity::unloadable, Code::runtime_file, {file}, std::move(message));
  };
  if (folder.type == QuantType::w16a16sc &&
      Path(rank.description_file).filename() != kDescriptionName) {
    add(rank.description_file, text("must be named {} for W16A16SC", kDescriptionName));
  }
  if (!is_qwen(folder.architecture)) return;
  for (const std::string& file : rank.unused_descriptions) {
    add(file, "is a second description, on which MindIE's Qwen fails");
  }
}

void check_slots(const Folder& folder, const Rank& rank, Findings& findings) {
  const bool is_half = folder.type == QuantType::w16a16sc;
  const auto split_again =
      tables_split_by_loader(folder.layout, folder.architecture, folder.type, folder.tp);
  for (const Slot& slot : family_slots(folder.sharding(), rank.number)) {
    const StoredTensor* tensor = rank.find(slot.name);
    if (tensor == nullptr) continue;
    const Module& module = *slot.module;
    const auto add = [&](Severity severity, std::string message) {
      findings.add(severity, Code::runtime_tensor, tensor->place(), std::move(message));
    };
    if (std::count(split_again.begin(), split_again.end(), module.name) != 0 &&
        folder.contents.whole_tables.count(module.name) == 0) {
      add(Severity::miscomputed, "must be whole in W16A16SC, since MindIE's Llama splits it again");
    }
    if (is_qwen(folder.architecture) && folder.contents.smoothed_norms.count(module.name) != 0 &&
        slot.name.role == Role::weight) {
      add(Severity::unloadable, "MindIE's Qwen fails on norms with .ori and .anti");
    }
    const TensorName outdim = slot.name.with(Role::weight_outdim);
    if (is_half && tensor->is_compressed() && !rank.description->has(outdim)) {
      add(Severity::unloadable, "fails the load unless the description has " + outdim.text());
    }
    const std::optional<TensorName> key = mindie_key_for_bias(folder.sharding(), slot);
    if (key && !rank.description->has(*key) && !is_zero(lazy(*tensor), {})) {
      add(Severity::miscomputed,
          "is not zero, and MindIE silently ignores it unless the description has " + key->text());
    }
  }
}

}  // namespace

std::optional<Diagnostic> mindie_tp_fault(const Sharding& sharding) {
  const Architecture& model = sharding.architecture;
  const auto fault = [](Severity severity, std::string message) {
    return diagnostic(severity, Code::unsupported_tp, {kConfigName}, std::move(message));
  };
  if (!keeps_heads_together(model, sharding.tp)) {
    return fault(Severity::miscomputed,
                 text("at tensor-parallel size {}, MindIE separates query heads from their "
                      "key-value heads (num_attention_heads = {}, num_key_value_heads = {})",
                      sharding.tp, model.heads, model.kv_heads));
  }
  std::string why = is_qwen(model) ? why_uneven_kv_heads(model, sharding.tp) : "";
  for (const Architecture::Size& size : divided_sizes(sharding)) {
    if (why.empty()) why = why_not_divided(size, sharding.tp);
  }
  return why.empty() ? std::nullopt : std::optional(fault(Severity::unloadable, why));
}

void check_mindie_support(const Sharding& sharding, const Unsharded& model, Findings& findings) {
  const Architecture& architecture = sharding.architecture;
  check_settings(architecture, findings);
  if (is_qwen_vl(architecture) && sharding.contents.type == QuantType::w16a16s) {
    findings.add(Severity::unloadable, Code::unsupported_model, {},
                 "MindIE's Qwen3-VL cannot load W16A16SC");
  }
  for (const Module& module : architecture.modules) {
    const LazyTensor* weight = model.find(module.weight());
    if (weight == nullptr) continue;
    const Place place = weight->origin().place();
    const bool is_int8 = weight->dtype == Dtype::int8;
    const bool is_attention = module.unit != Unit::features;
    if (is_int8 && (module.kind == Kind::head || module.is_vision)) {
      findings.add(Severity::unloadable, Code::unsupported_model, place,
                   "must be float for MindIE");
    } else if (!is_int8 && sharding.is_in_mixed_group(module) &&
               (is_qwen(architecture) || (is_qwen_vl(architecture) && is_attention))) {
      findings.add(Severity::unloadable, Code::unsupported_model, place,
                   text("is float in a group of int8 layers, which MindIE's {} cannot load",
                        architecture.family));
    }
    const auto int8_layers =
        std::count_if(module.feeds.begin(), module.feeds.end(),
                      [&](auto& fed) { return sharding.contents.is_int8(fed); });
    const LazyTensor* bias = model.find({module.name, Role::bias});
    if (int8_layers > 0 && int8_layers < static_cast<Index>(module.feeds.size()) &&
        bias != nullptr && !is_zero(*bias, {})) {
      findings.add(Severity::miscomputed, Code::unsupported_model, bias->origin().place(),
                   "is not zero, and MindIE adds it for the int8 layers that the norm feeds, but "
                   "not for the float ones");
    }
  }
}

void check_mindie_files(Examination& examination) {
  const Folder& folder = examination.folder;
  Findings& findings = examination.findings;
  if (folder.config) check_raw_config(folder, findings);
  if (!has_tokenizer(folder)) {
    findings.note(Code::no_tokenizer, {},
                  "MindIE needs a tokenizer: copy the model's into the folder");
  }
  const char* const index = "model.safetensors.index.json";
  if (is_qwen(folder.architecture) && folder.has_entry(index)) {
    findings.add(Severity::unloadable, Code::runtime_file, {index},
                 "MindIE's Qwen would look for the weights in its files");
  }
  for (const Rank& rank : folder.ranks) {
    if (rank.description == nullptr) continue;
    check_descriptions(folder, rank, findings);
    check_slots(folder, rank, findings);
  }
  for (const Unwanted& unwanted : examination.model.unwanted) {
    const std::vector<Shard>& shards = unwanted.slot.shards;
    findings.attempt(Code::not_finite, [&] {
      for (const Shard& shard : shards) {
        if (examination.model.find(shard.tensor) == nullptr) continue;
        if (!why_redundant(examination.model, shard.tensor, {}).empty()) continue;
        findings.add(Severity::miscomputed, Code::runtime_tensor, unwanted.stored->place(),
                     "is not zero, and MindIE never adds it");
      }
    });
  }
}

std::string why_mindie_misreads_rope(const Json& config, const Architecture& architecture) {
  const Json written = text_config(config);
  const Json meant = text_config(architecture.config)["rope_parameters"];
  const double theta =
      written["rope_theta"].number().value_or(is_qwen_vl(architecture) ? 5e6 : 1e4);
  if (theta != meant["rope_theta"].number()) {
    return text("{}: MindIE takes {}, where Transformers takes {}; it ignores rope_parameters",
                written["rope_theta"].path(), theta, meant["rope_theta"].summary());
  }
  const Json scaling = written["rope_scaling"];
  if ((meant["rope_type"].word() != "default" && !scaling) ||
      (meant["mrope_section"] && !scaling["mrope_section"])) {
    return text("{}: MindIE needs the rotary settings there; it ignores rope_parameters",
                scaling.path());
  }
  return "";
}

}  // namespace linsparse::files::checkpoint
