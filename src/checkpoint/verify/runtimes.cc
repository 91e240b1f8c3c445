#include "checkpoint/verify/runtimes.h"

#include "format/checks.h"
#include "io/formats/dtypes.h"
#include "linsparse/blocks.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

bool is_outside_limits(const Sharding& sharding) {
  const std::vector<Slot> slots = sharding.slots(0);
  return std::any_of(slots.begin(), slots.end(), [](const Slot& slot) {
    return slot.compress_on_write && slot.dtype == Dtype::int8 &&
           !why_outside_manual(slot.shape[0], slot.shape[1]).empty();
  });
}

void note_mindspore_keys(const Folder& folder, Findings& findings) {
  for (const Rank& rank : folder.ranks) {
    for (const TensorName& layer : rank.layers) {
      if (!rank.tensors.at(layer).is_compressed() || rank.description == nullptr) continue;
      for (const Role role : {Role::weight_shape, Role::index_shape}) {
        if (rank.description->has(layer.with(role))) continue;
        return findings.note(
            Code::runtime_file, {rank.description_file},
            "lacks keys that vllm-mindspore reads, such as " + layer.with(role).text());
      }
    }
  }
}

}  // namespace

std::optional<Diagnostic> tp_fault(const Sharding& sharding) {
  const std::string why = why_unsplittable(sharding.layout, sharding.architecture, sharding.tp);
  if (!why.empty()) return diagnostic(Severity::damaged, Code::unsupported_tp, {kConfigName}, why);
  return sharding.layout == Layout::mindie ? mindie_tp_fault(sharding) : std::nullopt;
}

std::vector<int> working_tps(Sharding sharding) {
  std::vector<int> sizes;
  const Index most = std::min<Index>(sharding.architecture.heads, kMaxRanks);
  for (sharding.tp = 1; sharding.tp <= most; ++sharding.tp) {
    if (!tp_fault(sharding)) sizes.push_back(sharding.tp);
  }
  return sizes;
}

std::string describe_working_tps(Sharding sharding) {
  std::vector<std::string> all;
  std::vector<std::string> outside;
  for (const int tp : working_tps(sharding)) {
    check_interrupt();
    sharding.tp = tp;
    all.push_back(std::to_string(tp));
    if (is_outside_limits(sharding)) outside.push_back(all.back());
  }
  const std::string title = title_of(sharding.layout);
  if (all.empty()) return text("{} runs this model at no TP", title);
  std::string runs = text("{} runs this model at TP {}", title, one_of(all));
  if (outside.empty()) return runs;
  return text("{}, but {} some layers have shapes outside the operator's limits", runs,
              outside == all ? "at each" : "at TP " + one_of(outside));
}

void check_support(const Sharding& sharding, const Unsharded& model, Findings& findings) {
  if (sharding.layout == Layout::mindie) check_mindie_support(sharding, model, findings);
  if (sharding.layout == Layout::vllm_ascend) check_vllm_support(sharding, model, findings);
}

std::string why_too_long(Layout layout, Dtype dtype, const Shape& dense, Index size) {
  // MindIE allocates what the file has, so only the operator's limit holds, which is for int8.
  if (layout == Layout::mindie && dtype != Dtype::int8) return "";
  const Index most =
      layout == Layout::mindie ? padded_size(dense[0], dense[1]) : byte_count(dtype, dense);
  if (size <= most) return "";
  return text("takes {} bytes compressed, more than the k * n = {} that a runtime can load", size,
              most);
}

void check_runtime(Examination& examination) {
  const Folder& folder = examination.folder;
  Findings& findings = examination.findings;
  if (!is_sharded(folder.layout) || !is_compressed(folder.type)) return;
  if (folder.layout == Layout::vllm_mindspore) return note_mindspore_keys(folder, findings);
  if (!folder.has_entry(kConfigName)) {
    findings.damage(Code::missing_file, {kConfigName}, "is missing");
  }
  if (folder.has_family_map()) {
    if (std::optional<Diagnostic> fault = tp_fault(folder.sharding())) {
      fault->message += "; " + describe_working_tps(folder.sharding());
      findings.add(*fault);
    }
    check_support(folder.sharding(), examination.model, findings);
  }
  folder.layout == Layout::mindie ? check_mindie_files(examination) : check_vllm_files(examination);
}

std::vector<OutsideLimits> outside_limits(const Folder& folder) {
  std::vector<OutsideLimits> found;
  if (!is_sparse(folder.type)) return found;
  const Rank& rank = folder.ranks.front();
  for (const TensorName& layer : rank.layers) {
    const StoredTensor& weight = rank.tensors.at(layer);
    if (weight.dtype != Dtype::int8 || !weight.has_shape()) continue;
    const std::string why = why_outside_manual(weight.shape[0], weight.shape[1]);
    if (!why.empty()) found.push_back({layer.module, weight.shape[0], weight.shape[1], why});
  }
  return found;
}

void note_outside_limits(const Folder& folder, Findings& findings) {
  const std::vector<OutsideLimits> layers = outside_limits(folder);
  if (layers.empty()) return;
  const auto& [name, n, k, reason] = layers.front();
  findings.note(
      Code::outside_limits, {},
      text("the operator's manual does not promise to run {} of the {} layers on a rank, "
           "such as {}, which is [{}, {}]: {}",
           layers.size(), folder.ranks.front().layers.size(), excerpt(name), n, k, reason));
}

}  // namespace linsparse::files::checkpoint
