// The description's labels, against the tensors.
#include "checkpoint/verify/checks.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

class LabelChecker {
 public:
  LabelChecker(const Folder& folder, const Rank& rank, Findings& findings)
      : folder_(folder), rank_(rank), description_(*rank.description), findings_(findings) {
    if (!folder.has_family_map()) return;
    for (const Slot& slot : family_slots(folder.sharding(), rank.number)) {
      if (rank.find(slot.name) == nullptr) continue;
      for (const Shard& shard : slot.shards) source_names_[slot.name].push_back(shard.tensor);
      // A rank may have nothing but padding of a small vocabulary.
      if (slot.shards.empty()) source_names_[slot.name] = {{slot.module->name, slot.name.role}};
    }
  }

  void check() {
    check_model_label();
    if (has_source_names() && !folder_.has_family_map()) return;
    for (const auto& [name, tensor] : rank_.tensors) {
      // Older exports label their smoothed norms as quantised, so only matrices count.
      if (name.role != Role::weight || (!tensor.is_layer && tensor.shape.size() != 2)) continue;
      for (const TensorName& key : has_source_names() ? source_names_[name] : std::vector{name}) {
        tensor.is_layer ? check_layer_label(tensor, key) : check_float_label(tensor, key);
      }
      for (const Role role : {Role::index, Role::info}) {
        const bool needs_label = folder_.layout == Layout::mindie || !is_sharded(folder_.layout);
        if (needs_label && rank_.compressed_parts.count(name.with(role)) != 0) {
          check_layer_label(tensor, name.with(role));
        }
      }
    }
    if (rank_.all_read) check_listed_tensors();
  }

 private:
  /// vLLM's description is that of the unsharded model.
  bool has_source_names() const { return folder_.layout == Layout::vllm_ascend; }

  /// vllm-mindspore labels a compressed weight W8A8S.
  bool stands_for(QuantType label, QuantType type) const {
    return label == type ||
           (folder_.layout == Layout::vllm_mindspore && dense_form(label) == dense_form(type));
  }

  void add(Severity severity, const TensorName& key, std::string message) {
    findings_.add(severity, Code::wrong_label, {rank_.description_file, key.text()},
                  std::move(message));
  }

  void check_model_label() {
    if (folder_.foreign || stands_for(description_.model_type(), folder_.type)) return;
    add(Severity::unloadable, {},
        text("says the model is {}, but its tensors are {}", excerpt(description_.model_label()),
             folder_.type_name()));
  }

  void check_layer_label(const StoredTensor& weight, const TensorName& key) {
    const QuantType dense = weight.dtype == Dtype::int8 ? QuantType::w8a8s : QuantType::w16a16s;
    const QuantType expected = weight.is_compressed() ? compressed_form(dense) : dense;
    const QuantType label = description_.label(key);
    const bool is_plain_w8a8 = expected == QuantType::w8a8s && label == QuantType::w8a8;
    if (stands_for(label, expected) || is_plain_w8a8) return;
    const bool leaves_no_doubt = dense_form(label) == dense || key.role != Role::weight;
    add(leaves_no_doubt ? Severity::unloadable : Severity::damaged, key,
        text("expected the label {} for a {} {} weight, found {}", label_of(expected),
             weight.is_compressed() ? "compressed" : "dense", name(weight.dtype),
             label == QuantType::unlabelled ? "no label"
                                            : "the label " + excerpt(description_.word(key))));
  }

  void check_float_label(const StoredTensor& weight, const TensorName& key) {
    const QuantType label = description_.label(key);
    // A tied head goes by the embedding's label.
    if (label == QuantType::unlabelled && !looks_like_head(key.module)) {
      add(Severity::unloadable, key, "has no label");
    } else if (is_int8(label)) {
      add(Severity::unloadable, key,
          text("expected int8 for the label {}, found {}", label_of(label), name(weight.dtype)));
    }
  }

  /// A description may also list what its layout drops.
  bool may_lack(const TensorName& key) const {
    const Architecture& architecture = folder_.architecture;
    if (key.role == Role::inv_freq) return true;
    if (has_source_names() && (key.role != Role::weight || looks_like_smoothed_norm(key.module) ||
                               architecture.is_draft_head(key))) {
      return true;
    }
    // Either table may stand for both. If both are lost, the map reports it.
    const bool may_be_tied = folder_.has_family_map()
                                 ? architecture.is_tied
                                 : folder_.config["tie_word_embeddings"].flag(true);
    return may_be_tied && (looks_like_head(key.module) || looks_like_embedding(key.module));
  }

  void check_listed_tensors() {
    std::set<TensorName> held;
    for (const auto& [name, sources] : source_names_) held.insert(sources.begin(), sources.end());
    for (const TensorName& key : description_.tensors()) {
      const bool is_held = held.count(key) != 0 || rank_.find(key) != nullptr ||
                           rank_.compressed_parts.count(key) != 0;
      if (is_held || may_lack(key)) continue;
      const bool is_derived = key.role == Role::info || key.role == Role::weight_scale;
      findings_.add(is_derived ? Severity::unloadable : Severity::damaged, Code::missing_tensor,
                    {rank_.location, key.text()},
                    text("is missing, though {} lists it", rank_.description_file));
    }
  }

  const Folder& folder_;
  const Rank& rank_;
  const Description& description_;
  Findings& findings_;
  /// For each tensor on disk, the tensors of the unsharded model that it is made of.
  std::map<TensorName, std::vector<TensorName>> source_names_;
};

}  // namespace

void check_labels(const Folder& folder, const Rank& rank, Findings& findings) {
  if (rank.description != nullptr) return LabelChecker(folder, rank, findings).check();
  if (rank.description_file.empty() && !rank.layers.empty() && is_sparse(folder.type)) {
    const Path part = folder.layout == Layout::mindie ? Path(rank.location).parent_path() : "";
    findings.damage(Code::missing_file, {part / kDescriptionName}, "is missing");
  }
}

}  // namespace linsparse::files::checkpoint
