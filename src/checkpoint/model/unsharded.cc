#include "checkpoint/model/unsharded.h"

#include "checkpoint/model/floats.h"
#include "linsparse/interrupt.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

const TensorName& head_weight() {
  static const TensorName& name = *new TensorName{kHead, Role::weight};
  return name;
}

/// Reads the map from the ranks to the unsharded model.
class Joiner {
 public:
  Joiner(const Folder& folder, const Architecture& architecture, Findings& findings)
      : folder_(folder), architecture_(architecture), findings_(findings) {
    model_.architecture = &architecture;
  }

  Unsharded join() && {
    const Sharding sharding{folder_.layout, architecture_, folder_.contents, folder_.tp};
    bool has_rank = false;
    for (const Rank& rank : folder_.ranks) {
      if (!rank.all_read || rank.number >= folder_.tp) continue;
      check_interrupt();
      add_rank(rank, sharding.slots(rank.number));
      has_rank = true;
    }
    for (const auto& [name, rank] : absent_) {
      if (first_files_.count(name) == 0) continue;
      findings_.damage(Code::missing_tensor, {rank->location, name.text()},
                       "is missing, though it is in " + first_files_[name]);
    }
    for (auto entry = model_.tensors.begin(); entry != model_.tensors.end();) {
      const auto& [name, tensor] = *entry;
      if (!tensor.is_covered()) model_.damaged.insert(name);
      const bool goes = !tensor.is_covered() || is_filler(name, tensor);
      entry = goes ? model_.tensors.erase(entry) : std::next(entry);
    }
    if (has_rank && architecture_.is_tied) tie_head();
    for (const Module& module : architecture_.modules) {
      if (folder_.contents.smoothed_norms.count(module.name) == 0) continue;
      findings_.attempt(Code::not_finite, [&] { choose_norm(module); });
    }
    return std::move(model_);
  }

 private:
  void add_rank(const Rank& rank, const std::vector<Slot>& slots) {
    std::set<TensorName> names;
    std::set<std::string> patterns;
    for (const Slot& slot : slots) {
      names.insert(slot.name);
      patterns.insert(without_numbers(slot.name.text()));
      const StoredTensor* tensor = rank.find(slot.name);
      if (tensor != nullptr && fits(*tensor, slot)) {
        first_files_.emplace(slot.name, tensor->file);
        add_shards(*tensor, slot);
      } else if (tensor != nullptr || slot.need == Need::required) {
        if (tensor == nullptr) {
          findings_.damage(Code::missing_tensor, {rank.location, slot.name.text()}, "is missing");
        }
        for (const Shard& shard : slot.shards) model_.damaged.insert(shard.tensor);
      } else if (!slot.shards.empty()) {
        absent_.emplace_back(slot.name, &rank);
      }
    }
    for (const auto& [name, tensor] : rank.tensors) {
      if (names.count(name) == 0) add_unknown(rank, tensor, patterns);
    }
  }

  bool fits(const StoredTensor& tensor, const Slot& slot) {
    if (!tensor.has_shape()) return false;
    const Dtype dtype = slot.shards.empty() ? slot.dtype : slot.shards[0].tensor_dtype;
    const bool is_int8_matrix = dtype == Dtype::int8 && slot.shape.size() == 2;
    const bool may_cast = !tensor.is_compressed() && !is_int8_matrix;
    const bool is_usable = tensor.shape == slot.shape &&
                           (may_cast ? can_cast(tensor.dtype, dtype) : tensor.dtype == dtype);
    const bool must_be_exact = is_sharded(folder_.layout) && is_compressed(folder_.type);
    if (!is_usable || (must_be_exact && tensor.dtype != slot.dtype)) {
      findings_.add(
          is_usable ? Severity::unloadable : Severity::damaged, Code::wrong_shape, tensor.place(),
          text("expected {} for this {}, found {}{}", type_and_shape(slot.dtype, slot.shape),
               kConfigName, type_and_shape(tensor.dtype, tensor.shape),
               tensor.is_compressed() ? " by its info" : ""));
    }
    return is_usable;
  }

  void add_shards(const StoredTensor& tensor, const Slot& slot) {
    if (slot.need == Need::ignored || slot.need == Need::forbidden) {
      model_.unwanted.push_back({&tensor, slot});
    }
    const Rect all = bounds(slot.dtype, slot.shape);
    Index row = 0;
    for (const Shard& shard : slot.shards) {
      const Rect& to = shard.rect;
      check_zeros_later(tensor, {row, 0, shard.slot_row - row, all.cols});
      check_zeros_later(tensor, {shard.slot_row, to.cols, to.rows, all.cols - to.cols});
      row = shard.slot_row + to.rows;

      const Rect from{shard.slot_row, 0, to.rows, to.cols};
      const LazyTensor empty{shard.tensor_dtype, shard.tensor_shape};
      LazyTensor& joined = model_.tensors.try_emplace(shard.tensor, empty).first->second;
      if (slot.filler != Filler::none) fillers_[shard.tensor] = slot.filler;
      if (const LazyTensor earlier = joined.crop(to); !earlier.pieces.empty()) {
        check_later(lazy(tensor).as(shard.tensor_dtype).crop(from), earlier,
                    text("differs from {}, where the ranks must agree", earlier.origin().file));
      } else {
        joined.pieces.push_back({&tensor, from, to.row, to.col});
      }
    }
    check_zeros_later(tensor, {row, 0, all.rows - row, all.cols});
  }

  void check_later(const LazyTensor& copy, const LazyTensor& original, std::string otherwise,
                   Code code = Code::copies_differ) {
    model_.replicas.push_back(
        {copy, original,
         diagnostic(Severity::damaged, code, copy.origin().place(), std::move(otherwise))});
  }

  void check_zeros_later(const StoredTensor& tensor, const Rect& rect) {
    if (rect.rows <= 0 || rect.cols <= 0) return;
    const LazyTensor padding = lazy(tensor).crop(rect);
    const bool is_rows = rect.col == 0;
    const Index first = is_rows ? rect.row : rect.col;
    check_later(padding, {padding.dtype, padding.shape},
                text("expected zeros in {} {} to {}, which are padding for this {}",
                     is_rows ? "rows" : "columns", first,
                     first + (is_rows ? rect.rows : rect.cols) - 1, kConfigName),
                Code::bad_padding);
  }

  /// A tensor that has no slot stands for itself, unless it contradicts the config or fails a load.
  void add_unknown(const Rank& rank, const StoredTensor& tensor,
                   const std::set<std::string>& slot_patterns) {
    const TensorName& name = tensor.name;
    const bool belongs_to_a_layer =
        slot_patterns.count(without_numbers(name.text())) != 0 ||
        (name.role == Role::weight && is_in_a_decoder_layer(name.module) &&
         !architecture_.is_draft_head(name));
    const Slot slot = identity_slot(folder_, rank, tensor);
    const TensorName& own_name = slot.shards[0].tensor;
    if (architecture_.is_known() && (belongs_to_a_layer || model_.find(own_name) != nullptr ||
                                     folder_.layout == Layout::vllm_ascend)) {
      return findings_.damage(
          Code::unexpected_tensor, tensor.place(),
          text("is unknown: {} has no such tensor for this {}", architecture_.family, kConfigName));
    }
    if (!tensor.has_shape()) {
      model_.damaged.insert(own_name);
      return;
    }
    model_.tensors.emplace(own_name, lazy(tensor).as(slot.shards[0].tensor_dtype));
    if (architecture_.is_known() && model_.why_unused(own_name).empty()) {
      findings_.skipped.push_back(
          text("the shape of {}: {} has no such tensor", name.text(), architecture_.family));
    }
  }

  /// Whether it is there only because the runtime wants something in its place.
  bool is_filler(const TensorName& name, const LazyTensor& tensor) const {
    const auto filler = fillers_.find(name);
    if (!is_sharded(folder_.layout) || filler == fillers_.end()) return false;
    if (filler->second == Filler::one) {
      return load_float(tensor.origin().dtype, tensor.origin().bytes.data()) == 1;
    }
    // vLLM's description lists what the source had.
    const bool source_had_it = folder_.layout == Layout::vllm_ascend &&
                               folder_.ranks.front().label(name) != QuantType::unlabelled;
    return !source_had_it && is_zero(tensor, {});
  }

  void tie_head() {
    const TensorName& embedding = architecture_.embedding;
    const auto head = model_.tensors.find(head_weight());
    const LazyTensor* table = model_.find(embedding);
    if (head == model_.tensors.end()) {
      const bool is_newly_lost = table == nullptr && model_.damaged.insert(embedding).second;
      if (!is_newly_lost || is_sharded(folder_.layout)) return;
      findings_.damage(Code::missing_tensor, {folder_.ranks.front().location, embedding.text()},
                       "is missing");
    } else if (head->second.dtype != Dtype::float16) {
      findings_.damage(Code::wrong_shape, head->second.origin().place(),
                       "is int8, but tied to the embedding");
    } else if (table == nullptr) {
      model_.tensors[embedding] = head->second;
      model_.tensors.erase(head);
    } else {
      check_later(head->second, *table,
                  text("differs from {}, though {} has tie_word_embeddings",
                       table->origin().name.text(), kConfigName));
    }
  }

  /// The smoothed form is the norm. But float layers are exported as they were before smoothing, so
  /// if the norm feeds one, both forms must be equal.
  void choose_norm(const Module& norm) {
    const auto float_layer = std::find_if(norm.feeds.begin(), norm.feeds.end(), [&](auto& layer) {
      return !folder_.contents.is_int8(layer);
    });
    bool has_equal_weights = false;
    for (const auto& [role, role_before] :
         {std::pair{Role::weight, Role::unsmoothed_weight}, {Role::bias, Role::unsmoothed_bias}}) {
      const LazyTensor* smoothed = model_.find({norm.name, role});
      const LazyTensor* before = model_.find({norm.name, role_before});
      // MindIE keeps no unsmoothed bias. If the weights are equal, then so were the biases.
      if (before == nullptr && smoothed != nullptr && has_equal_weights) {
        model_.tensors[{norm.name, role_before}] = *smoothed;
      }
      if (before == nullptr) continue;
      has_equal_weights =
          is_sharded(folder_.layout) && smoothed != nullptr && same_bytes(*smoothed, *before, {});
      if (smoothed == nullptr) {
        model_.tensors[{norm.name, role}] = *before;
      } else if (float_layer != norm.feeds.end()) {
        check_later(*smoothed, *before,
                    text("differs from {}, and the norm also feeds the float layer {}, so no "
                         "single norm is right",
                         before->origin().name.text(), *float_layer));
      }
    }
  }

  const Folder& folder_;
  const Architecture& architecture_;
  Findings& findings_;
  Unsharded model_;
  std::map<TensorName, Filler> fillers_;
  std::map<TensorName, std::string> first_files_;  ///< By each name on disk.
  std::vector<std::pair<TensorName, const Rank*>> absent_;
};

const Architecture& unknown_architecture() {
  static const Architecture& unknown = *new Architecture();
  return unknown;
}

}  // namespace

const LazyTensor* Unsharded::find(const TensorName& name) const {
  const bool is_tied = architecture->is_tied && name == head_weight();
  const auto entry = tensors.find(is_tied ? architecture->embedding : name);
  return entry == tensors.end() ? nullptr : &entry->second;
}

std::optional<Int8Layer> Unsharded::int8_layer(const std::string& module) const {
  return Int8Layer::from([&](Role role) {
    const LazyTensor* tensor = find({module, role});
    return tensor == nullptr ? std::nullopt : std::optional(*tensor);
  });
}

std::string Unsharded::why_unused(const TensorName& name) const {
  if (name.role == Role::weight_scale && int8_layer(name.module)) return "deq_scale includes it";
  if (name.role == Role::weight_offset && int8_layer(name.module)) return "it is zero";
  if (!architecture->is_known()) return "";
  if (name.role == Role::inv_freq) return "runtimes compute it from the config";
  if (name.role == Role::unsmoothed_weight || name.role == Role::unsmoothed_bias) {
    return "the smoothed norm beside it takes its place";
  }
  if (architecture->is_draft_head(name)) return "only speculative decoding uses the draft head";
  return architecture->is_tied && name == head_weight() ? "it equals the embedding" : "";
}

Slot identity_slot(const Folder& folder, const Rank& rank, const StoredTensor& tensor) {
  TensorName name = tensor.name;
  if (folder.tp > 1) name.module = text("rank_{}/{}", rank.number, name.module);
  const Shard all{name, dtype_in_runtime(tensor), tensor.shape, bounds(tensor.dtype, tensor.shape)};
  return {nullptr, tensor.name, tensor.dtype, tensor.shape, {all}};
}

Unsharded unshard(const Folder& folder, Findings& findings) {
  if (folder.has_family_map()) return Joiner(folder, folder.architecture, findings).join();
  findings.skipped.push_back("the tensors' names and shapes: " + folder.why_no_family_map);
  return as_stored(folder);
}

Unsharded as_stored(const Folder& folder) {
  Findings none;
  return Joiner(folder, unknown_architecture(), none).join();
}

}  // namespace linsparse::files::checkpoint
