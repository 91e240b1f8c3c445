#include "checkpoint/convert/plan.h"

#include "checkpoint/convert/layout_files.h"
#include "checkpoint/convert/shard.h"
#include "checkpoint/verify/runtimes.h"
#include "io/formats/dtypes.h"
#include "io/system/folders.h"
#include "linsparse/blocks.h"
#include "linsparse/files/weights.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Only modelslim and MindIE's Llama and Qwen3-VL hold a norm both smoothed and unsmoothed.
bool keeps_both_norms(const Sharding& target, const Module& norm) {
  if (target.layout != Layout::mindie) return target.layout == Layout::modelslim;
  return target.architecture.mindie_loader != MindieLoader::qwen &&
         std::any_of(norm.feeds.begin(), norm.feeds.end(),
                     [&](const std::string& layer) { return target.contents.is_int8(layer); });
}

Sharding target_sharding(const Examination& source, const Description& description, Layout layout,
                         int tp) {
  const Folder& folder = source.folder;
  Sharding target{layout, folder.architecture, {dense_form(folder.type), {}, {}, {}}, tp};
  Contents& contents = target.contents;
  contents.quantised = folder.contents.quantised;
  contents.norms_have_bias = description.mentions_norm_bias();
  for (const Module& module : folder.architecture.modules) {
    const bool has_both = source.model.find({module.name, Role::unsmoothed_weight}) != nullptr;
    if (has_both && keeps_both_norms(target, module)) contents.smoothed_norms.insert(module.name);
  }
  for (std::string& table : tables_split_by_loader(layout, folder.architecture, folder.type, tp)) {
    contents.whole_tables.insert(std::move(table));
  }
  return target;
}

/// Returns the notes.
std::vector<Diagnostic> refuse_unsupported(const Examination& source, const Sharding& target,
                                           const Description& description) {
  if (const std::optional<Diagnostic> fault = tp_fault(target)) {
    if (working_tps(target).empty()) throw Error(Status::invalid_param, fault->message);
    fail(Status::invalid_param, "{}; {}", fault->message, describe_working_tps(target));
  }
  Findings findings;
  check_support(target, source.model, findings);
  // Runtimes build each layer from its label, and a compressed model has only one.
  for (const auto& [weight, tensor] : source.model.tensors) {
    const bool must_match = is_sharded(target.layout) && tensor.origin().is_layer;
    if (!must_match || description.label(weight) == target.contents.type) continue;
    findings.damage(Code::wrong_label, tensor.origin().place(),
                    text("expected the label {}, found \"{}\"", label_of(target.contents.type),
                         excerpt(description.word(weight))));
  }
  throw_if_any(findings.faults());
  return findings.notes();
}

/// The slots in which an unsharded source's tensors that have no place in the family stay.
std::vector<Slot> slots_of_unknown_tensors(const Folder& source) {
  const Rank& rank = source.ranks.front();
  std::set<TensorName> known;
  for (const Slot& slot : source.sharding().slots(0)) known.insert(slot.name);
  std::vector<Slot> slots;
  for (const auto& [name, tensor] : rank.tensors) {
    if (known.count(name) == 0) slots.push_back(identity_slot(source, rank, tensor));
  }
  return slots;
}

Metadata metadata_of(const Rank& rank) {
  Metadata all;
  for (const auto& [file, metadata] : rank.files) all.insert(metadata.begin(), metadata.end());
  return all;
}

/// As in `…_w8a8s.safetensors` for `…_w8a8sc.safetensors`.
std::string dense_file_name(const Folder& source, const std::string& file) {
  const std::string dense = replaced(file, "_" + lower_label_of(source.type),
                                     "_" + lower_label_of(dense_form(source.type)));
  return may_exist(source.path / dense) ? file : dense;
}

/// Each tensor stays in its own file.
void add_decompressed_files(const Folder& source, const Unsharded& model, Ranks ranks, Plan& plan) {
  for (const Rank& rank : source.ranks) {
    std::map<std::string, OutputWeights*> outputs;
    for (const auto& [file, metadata] : rank.files) {
      outputs[file] = &plan.weights[dense_file_name(source, file)];
      outputs[file]->metadata = metadata;
    }
    for (OutputTensor& tensor : ranks[rank.number]) {
      outputs[rank.tensors.at(tensor.name).file]->tensors.push_back(std::move(tensor));
    }
    const std::string file = dense_file_name(source, rank.description_file);
    if (rank.description == nullptr || plan.descriptions.count(file) != 0) continue;
    Description& dense = plan.descriptions[file] = is_sharded(source.layout)
                                                       ? rank.whole_description->decompressed()
                                                       : unsharded_description(source, model);
    if (dense.has({kTypeKey})) dense.set_model_type(dense_form(source.type));
  }
}

/// Notes each change, and returns whether there is any.
bool note_config_changes(const Folder& source, const Json& config, Plan& plan) {
  const std::vector<JsonDifference> changes = differences(source.config, config);
  for (const auto& [path, before, after] : changes) {
    plan.changes.notes.push_back(
        diagnostic(Severity::note, Code::config_changed, {kConfigName},
                   text("{}: was {}, and is now {}", path, before, after)));
  }
  return !changes.empty();
}

}  // namespace

Plan plan_by_family(const Examination& source, Layout layout, int tp, const Options& options) {
  const Folder& folder = source.folder;
  if (!folder.has_family_map()) {
    fail_at({folder.path}, Status::invalid_file, "cannot be laid out for {}: {}", title_of(layout),
            folder.why_no_family_map);
  }
  const Description description = unsharded_description(folder, source.model);
  const Sharding target = target_sharding(source, description, layout, tp);
  Plan plan{layout};
  plan.changes.notes = refuse_unsupported(source, target, description);

  const bool keeps_unknown = !is_sharded(folder.layout) && !is_sharded(layout);
  const RankMap map = [&](int rank) {
    std::vector<Slot> slots = target.slots(rank);
    for (Slot& slot : keeps_unknown ? slots_of_unknown_tensors(folder) : std::vector<Slot>()) {
      slots.push_back(std::move(slot));
    }
    return slots;
  };
  Ranks ranks = shard(source.model, map, tp, title_of(layout), options, plan.changes);
  const Metadata metadata = metadata_of(folder.ranks.front());
  if (layout == Layout::mindie) {
    add_mindie_files(target, description, std::move(ranks), metadata, plan);
  } else if (layout == Layout::vllm_ascend) {
    add_vllm_files(description, std::move(ranks), metadata, plan);
  } else {
    const Description exact = describing_exactly(ranks[0], description);
    add_unsharded_files(exact, std::move(ranks[0]), metadata, plan);
  }
  // Written anew even if nothing changes, since runtimes refuse a byte-order mark.
  plan.config = config_by_family(folder, layout);
  note_config_changes(folder, plan.config, plan);
  return plan;
}

Plan plan_by_identity(const Folder& source, const Options& options) {
  const bool compresses = !is_compressed(source.type);
  const Layout dense_layout = is_sharded(source.layout) ? source.layout : Layout::huggingface;
  Plan plan{compresses ? Layout::modelslim : dense_layout};
  const Unsharded model = as_stored(source);
  const RankMap map = [&](int number) {
    const Rank& rank = source.ranks[number];
    std::vector<Slot> slots;
    for (const auto& [name, tensor] : rank.tensors) {
      slots.push_back(identity_slot(source, rank, tensor));
      slots.back().compress_on_write = compresses && tensor.is_layer && is_sparse(rank.label(name));
    }
    return slots;
  };
  Ranks ranks = shard(model, map, source.tp, title_of(plan.layout), options, plan.changes);
  if (compresses) {
    add_unsharded_files(unsharded_description(source, model), std::move(ranks[0]),
                        metadata_of(source.ranks.front()), plan);
  } else {
    add_decompressed_files(source, model, std::move(ranks), plan);
  }
  const Json config = source.config ? config_by_identity(source) : Json();
  if (note_config_changes(source, config, plan)) plan.config = config;
  return plan;
}

std::vector<PlannedTensor> header_of(const std::vector<OutputTensor>& tensors) {
  std::vector<PlannedTensor> header;
  for (const auto& [name, values, compress] : tensors) {
    if (!compress) {
      header.push_back({name.text(), values.dtype, values.shape});
      continue;
    }
    try {
      const Index index_bytes = index_size(values.shape[0], values.row_bytes());
      header.push_back({name.text(), Dtype::int8, std::nullopt});
      header.push_back({name.with(Role::index).text(), Dtype::int8, Shape{index_bytes}});
      header.push_back({name.with(Role::info).text(), Dtype::int64, Shape{kInfoSize}});
    } catch (const Error& error) {
      throw error.in("", name.text());
    }
  }
  return header;
}

}  // namespace linsparse::files::checkpoint
