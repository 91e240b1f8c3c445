// The pitfalls of vLLM 0.35 with vllm-ascend on a 310P.
#include "checkpoint/verify/runtimes.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr const char* kReadAsDescription =
    "has a quantization_config, which vLLM would read as the description";

bool has_quantization_config(const Json& config) {
  return config["quantization_config"] || text_config(config)["quantization_config"];
}

void check_attention_scales(const Folder& folder, const Rank& rank, Findings& findings) {
  std::vector<TensorName> missing;
  bool has_any = false;
  for (const Slot& slot : family_slots(folder.sharding(), rank.number)) {
    if (slot.filler != Filler::one) continue;
    has_any |= rank.find(slot.name) != nullptr;
    if (rank.find(slot.name) == nullptr) missing.push_back(slot.name);
  }
  for (const TensorName& name : missing) {
    if (!has_any) {
      return findings.note(Code::runtime_tensor, {},
                           "it has no self_attn.attn._q_scale or the like, so only a vLLM from "
                           "before 2026 loads it: compressing it again adds them");
    }
    findings.add(Severity::unloadable, Code::missing_tensor, {rank.location, name.text()},
                 "is missing");
  }
}

std::string why_forbidden(const Module& module, const Architecture& architecture) {
  if (module.kind == Kind::embedding) return "it is tied, so vLLM takes only the head's weight";
  if (module.kind == Kind::norm) return "no key of the description has \"norm.bias\"";
  return text("vLLM's {} has no such bias", architecture.family);
}

}  // namespace

void check_vllm_support(const Sharding& sharding, const Unsharded& model, Findings& findings) {
  const Architecture& architecture = sharding.architecture;
  const auto refuse = [&](const Place& place, std::string message) {
    findings.add(Severity::unloadable, Code::unsupported_model, place, std::move(message));
  };
  if (sharding.contents.type == QuantType::w16a16s) refuse({}, "only MindIE loads W16A16SC");
  if (architecture.is_qwen3 && text_config(architecture.config)["hidden_act"].word() != "silu") {
    refuse({kConfigName}, text("hidden_act: vLLM's {} has only \"silu\"", architecture.family));
  }
  for (const Module& module : architecture.modules) {
    const LazyTensor* weight = model.find(module.weight());
    if (weight == nullptr) continue;
    if (module.kind == Kind::head && weight->dtype == Dtype::int8) {
      refuse(weight->origin().place(), "must be float for vLLM");
    } else if (sharding.is_in_mixed_group(module) && weight->dtype != Dtype::int8) {
      refuse(weight->origin().place(),
             text("is float, but vLLM fuses it with int8 layers into {}", module.fused_name));
    }
  }
}

void check_vllm_files(Examination& examination) {
  const Folder& folder = examination.folder;
  Findings& findings = examination.findings;
  if (has_quantization_config(folder.config)) {
    findings.add(Severity::unloadable, Code::runtime_config, {kConfigName}, kReadAsDescription);
  }
  const std::string& description = folder.ranks.front().description_file;
  if (!description.empty() && description != kDescriptionName) {
    findings.add(Severity::unloadable, Code::runtime_file, {description},
                 text("must be named {} for vLLM", kDescriptionName));
  }
  for (const auto& [tensor, slot] : examination.model.unwanted) {
    findings.add(Severity::unloadable, Code::runtime_tensor, tensor->place(),
                 "fails the load: " + why_forbidden(*slot.module, folder.architecture));
  }
  for (const Rank& rank : folder.ranks) {
    if (!rank.all_read) continue;
    for (const TensorName& layer : rank.layers) {
      const StoredTensor& weight = rank.tensors.at(layer);
      const TensorName info = layer.with(Role::info);
      if (!weight.is_compressed() || rank.compressed_parts.count(info) != 0) continue;
      findings.add(Severity::unloadable, Code::missing_tensor, {weight.file, info.text()},
                   "is missing, and vllm-ascend requires it");
    }
    check_attention_scales(folder, rank, findings);
  }
}

bool is_for_another_chip(const Folder& folder) {
  const Rank& rank = folder.ranks.front();
  return !rank.layers.empty() &&
         std::any_of(rank.tensors.begin(), rank.tensors.end(), [](const auto& entry) {
           const auto& [name, tensor] = entry;
           return tensor.dtype == Dtype::bfloat16 ||
                  (name.role == Role::deq_scale && tensor.dtype == Dtype::float32);
         });
}

std::string why_vllm_cannot_load_dense(const Folder& folder) {
  if (folder.ranks.front().description_file != kDescriptionName) {
    return text("it has no {}", kDescriptionName);
  }
  if (has_quantization_config(folder.config)) return text("{} {}", kConfigName, kReadAsDescription);
  if (is_for_another_chip(folder)) return "it was exported for another chip than a 310P";
  return folder.contents.smoothed_norms.empty() ? "" : "its smoothed norms are stored as .module";
}

}  // namespace linsparse::files::checkpoint
