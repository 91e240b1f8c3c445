// One unsharded model under its Hugging Face names: dense, as msModelSlim quantises it, or
// compressed, as it exports it.
#include "checkpoint/runtimes/rules.h"
#include "checkpoint/strings.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

class Unsharded final : public Rules {
 public:
  constexpr explicit Unsharded(bool compressed)
      : Rules({"an unsharded checkpoint"}), compressed_(compressed) {}

  void adjust(const Site& site, Group& group) const override {
    const Kind kind = group.module.kind;
    group.slots.at(".weight").compressed &= compressed_;
    if (site.model.tied && (kind == Kind::embedding || kind == Kind::head)) {
      group.slots.at(".weight").need = Need::optional;  // Either may stand for both.
    }
    if (site.recipe.smoothed.count(group.module.name) != 0) group.keep_both_norms(".module", "");
    if (!group.is_int8) return;
    group.slots.at(".input_offset").dtype = Dtype::float16;
    // Other schemes for int8 layers lack these, so it is the label that asks for them.
    for (const char* end : kCompanions) {
      group.slots.at(end).need = Need::optional;
    }
  }

  Loading loading(const std::string& type, int /*tp*/) const override {
    if (compressed_) {
      return {"", "", "msModelSlim's own export, in no runtime's layout; " + how_to_convert(type)};
    }
    if (type == kW8a8s) {
      return {"vllm-ascend", "--quantization ascend",
              "not compressed yet, so not W8A8SC: as it is, it runs as dense W8A8; " +
                  how_to_convert(type)};
    }
    if (type == kW16a16s) {
      return {"", "", "not compressed yet, so not W16A16SC; " + how_to_convert(type)};
    }
    if (type == kW8a8) {
      return {"vllm-ascend", "--quantization ascend",
              "plain W8A8, not W8A8SC: it does not use LinearSparse"};
    }
    if (type == kFloat) return {"", "", "a float model: msModelSlim can quantise it to W8A8S"};
    return {"", "", "not a type that LinearSparse uses"};
  }

  Plan lay_out(Draft draft) const override {
    const std::string dense_type = draft.description.quant_type();
    const std::string type = compressed_ ? compressed_label(dense_type) : dense_type;
    Plan plan;
    Description description = draft.description;
    if (draft.model != nullptr) {
      description = only_for(draft.ranks[0], description);
      plan.config = draft.config;
      if (draft.config.has("quantize")) {
        plan.config = plan.config->with("quantize", lower_case(type));
      }
    }
    description.set(kTypeKey, type);
    for (const OutputTensor& tensor : draft.ranks[0]) {
      if (!tensor.compress) continue;
      const std::string label = compressed_label(description.label(tensor.name));
      for (const char* end : {".weight", ".index", ".info"}) {
        description.set(layer_of(tensor.name) + end, label);
      }
    }
    plan.descriptions[compressed_ ? description.file_name() : kDescriptionName] = description;
    plan.add_files("quant_model_weight_" + lower_case(type), std::move(draft.ranks[0]),
                   draft.metadata);
    return plan;
  }

 private:
  /// The metadata, and the keys of exactly these tensors.
  static Description only_for(const std::vector<OutputTensor>& tensors, const Description& all) {
    std::set<std::string> names;
    for (const OutputTensor& tensor : tensors) names.insert(tensor.name);
    Description description = all.without(
        [&](const std::string& key) { return names_a_tensor(key) && names.count(key) == 0; });
    for (const std::string& name : names) {
      if (!description.has(name)) {
        description.set(name, contains(name, ".module.") ? kW8a8s : kFloat);
      }
    }
    return description;
  }

  bool compressed_;
};

}  // namespace

const Rules& unsharded_rules(bool compressed) {
  static constexpr Unsharded kDense(false);
  static constexpr Unsharded kCompressed(true);
  return compressed ? kCompressed : kDense;
}

}  // namespace linsparse::files::checkpoint
