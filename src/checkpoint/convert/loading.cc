#include "checkpoint/convert/loading.h"

#include "checkpoint/convert/plan.h"
#include "checkpoint/verify/runtimes.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// What a conversion at the least TP would be refused for, or "".
std::string why_refused(const Examination& examination, Layout layout) try {
  plan_by_family(examination, layout, 1, {});
  return "";
} catch (const Error& error) {
  if (error.status() == Status::out_of_resources) throw;
  return error.what();
}

/// Why no runtime loads the folder as it is, or "". `vllm_refusal` is that of a conversion.
std::string why_not_loaded(const Examination& examination, const std::string& vllm_refusal) {
  const Folder& folder = examination.folder;
  const Findings& findings = examination.findings;
  if (!findings.faults().empty()) return "it has faults";
  for (const Diagnostic& note : findings.notes()) {
    for (const Code code : {Code::no_tokenizer, Code::runtime_file, Code::runtime_tensor}) {
      if (has_code(note, code)) return report(note);
    }
  }
  if (folder.layout == Layout::modelslim) return "it is msModelSlim's own export";
  if (!is_compressed(folder.type) && (is_sharded(folder.layout) || !is_int8(folder.type))) {
    return "it is not compressed yet";
  }
  if (folder.layout == Layout::vllm_mindspore && folder.architecture.is_known()) return "";
  if (!folder.has_family_map())
    return "what it needs cannot be checked, since " + folder.why_no_family_map;
  if (is_sharded(folder.layout)) return "";
  const std::string why = why_vllm_cannot_load_dense(folder);
  return why.empty() ? vllm_refusal : why;
}

std::string flags_for(Layout layout, int tp) {
  switch (layout) {
    case Layout::mindie:
      return text("worldSize {}", tp);
    case Layout::vllm_ascend:
      return text(
          "--quantization ascend --load-format sharded_state --tensor-parallel-size {} --dtype "
          "float16",
          tp);
    case Layout::vllm_mindspore:
      return text(
          "--quantization golden-stick --load-format sparse_quant --tensor-parallel-size {}", tp);
    default:
      return "--quantization ascend --dtype float16";
  }
}

}  // namespace

Loading find_loading(const Examination& examination) {
  const Folder& folder = examination.folder;
  Loading loading;
  if (folder.foreign) {
    loading.advice = text("{} is a type of another operator, for which linsparse has no advice",
                          excerpt(folder.foreign->label));
    return loading;
  }
  if (folder.type == QuantType::floating) {
    loading.advice = "a float model: msModelSlim can quantise it to W8A8S";
    return loading;
  }

  const bool converts =
      folder.has_family_map() && examination.findings.faults(Severity::unusable).empty();
  const std::string vllm_refusal = converts ? why_refused(examination, Layout::vllm_ascend) : "";
  const std::string why = why_not_loaded(examination, vllm_refusal);
  if (why.empty()) {
    loading.runtime = title_of(is_sharded(folder.layout) ? folder.layout : Layout::vllm_ascend);
    loading.flags = flags_for(folder.layout, folder.tp);
    loading.advice = is_sharded(folder.layout)
                         ? "It loads only in this runtime, at this tensor-parallel size."
                         : "It is not compressed, so it runs as dense W8A8, without LinearSparse.";
  } else {
    loading.advice = text("No runtime is known to load it as it is: {}.", why);
  }
  if (!converts) {
    if (!why.empty()) loading.advice += "\nNo conversion changes that.";
    return loading;
  }

  if (is_sparse(folder.type)) {
    const bool mindie_first = folder.layout == Layout::mindie;
    for (const Layout layout : {mindie_first ? Layout::mindie : Layout::vllm_ascend,
                                mindie_first ? Layout::vllm_ascend : Layout::mindie}) {
      const std::string refusal =
          layout == Layout::mindie ? why_refused(examination, layout) : vllm_refusal;
      const Sharding target{layout, folder.architecture, folder.contents};
      if (refusal.empty()) loading.conversions.push_back({layout, working_tps(target)});
      loading.advice += refusal.empty()
                            ? text("\nOnce it is converted, {}.", describe_working_tps(target))
                            : text("\nNo conversion for {} works: {}.", title_of(layout), refusal);
    }
  } else if (!why.empty() && vllm_refusal.empty()) {
    loading.conversions.push_back({Layout::huggingface, {1}});
    loading.advice += "\nvllm-ascend loads it once it is written in the huggingface layout.";
  } else if (!why.empty()) {
    loading.advice += "\nNo conversion changes that.";
  }
  return loading;
}

}  // namespace linsparse::files::checkpoint
