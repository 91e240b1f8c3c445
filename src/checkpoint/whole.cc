#include "checkpoint/whole.h"

#include "checkpoint/floats.h"
#include "checkpoint/strings.h"
#include "linsparse/interrupt.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// In the type that runtimes give it.
Assembly in_runtime_type(const StoredTensor& tensor) {
  const Dtype dtype = ends_with(tensor.name, ".deq_scale")      ? Dtype::int64
                      : ends_with(tensor.name, ".input_offset") ? Dtype::int8
                                                                : Dtype::float16;
  const bool casts = !tensor.is_compressed() && can_cast(tensor.dtype, dtype);
  return whole(tensor).as(casts ? dtype : tensor.dtype);
}

class Locator {
 public:
  Locator(const Folder& folder, Findings& findings)
      : folder_(folder), model_(*folder.model), rules_(folder.rules()), findings_(findings) {
    whole_.model = &model_;
  }

  Whole locate() && {
    std::optional<Recipe> recipe;
    for (const Rank& rank : folder_.ranks) {
      if (!rank.all_read || rank.number >= folder_.tp) continue;
      check_interrupt();
      if (!recipe) recipe = folder_.recipe(model_, rank);
      locate_rank(rank,
                  map_rank(rules_, {model_, *folder_.config, *recipe, rank.number, folder_.tp}));
    }
    if (!recipe) return {};
    for (const auto& [name, rank] : absent_) {
      if (files_.count(name) == 0) continue;
      findings_.add_if_first({rank->location, name, "is missing, though it is in " + files_[name]});
    }
    for (auto entry = whole_.tensors.begin(); entry != whole_.tensors.end();) {
      if (!entry->second.is_covered()) whole_.damaged.insert(entry->first);
      const bool goes =
          !entry->second.is_covered() || is_filler(entry->first, entry->second, *recipe);
      entry = goes ? whole_.tensors.erase(entry) : std::next(entry);
    }
    if (model_.tied) tie();
    for (const Module& module : model_.modules) {
      if (recipe->smoothed.count(module.name) != 0) settle_norm(module, *recipe);
    }
    return std::move(whole_);
  }

 private:
  void locate_rank(const Rank& rank, const std::vector<Slot>& slots) {
    std::set<std::string> names;
    std::set<std::string> patterns;
    for (const Slot& slot : slots) {
      names.insert(slot.name);
      patterns.insert(without_numbers(slot.name));
      const StoredTensor* tensor = rank.find(slot.name);
      if (tensor != nullptr && fits(*tensor, slot)) {
        files_.emplace(slot.name, tensor->file);
        place(*tensor, slot);
      } else if (tensor != nullptr || slot.need == Need::required) {
        if (tensor == nullptr) findings_.add_if_first({rank.location, slot.name, "is missing"});
        for (const Piece& piece : slot.pieces) whole_.damaged.insert(piece.tensor);
      } else if (!slot.pieces.empty()) {
        absent_.emplace_back(slot.name, &rank);
      }
    }
    for (const auto& [name, tensor] : rank.tensors) {
      if (names.count(name) == 0) add_extra(tensor, patterns.count(without_numbers(name)) != 0);
    }
  }

  bool fits(const StoredTensor& tensor, const Slot& slot) {
    if (!tensor.has_shape()) return false;
    const Dtype dtype = slot.pieces.empty() ? slot.dtype : slot.pieces[0].dtype;
    const bool may_cast =
        !tensor.is_compressed() && !(dtype == Dtype::int8 && slot.shape.size() == 2);
    const bool usable = tensor.shape == slot.shape &&
                        (may_cast ? can_cast(tensor.dtype, dtype) : tensor.dtype == dtype);
    const auto misfit = [&] {
      return tensor.fault(
          text("expected {} for this {}, found {}{}", describe(slot.dtype, slot.shape), kConfigName,
               describe(tensor.dtype, tensor.shape), tensor.is_compressed() ? " by its info" : ""));
    };
    if (!usable) {
      findings_.add_if_first(misfit());
    } else if (rules_.is_sharded() && is_compressed(folder_.quant_type)) {
      if (tensor.dtype != slot.dtype) findings_.add_curable(misfit());
      if (!slot.objection.empty()) findings_.add_curable(tensor.fault(slot.objection));
    }
    return usable;
  }

  void place(const StoredTensor& tensor, const Slot& slot) {
    const Window all = extent(slot.dtype, slot.shape);
    Index row = 0;
    for (const Piece& piece : slot.pieces) {
      const Window& to = piece.source;
      expect_zeros(tensor, {row, 0, piece.row - row, all.cols});
      expect_zeros(tensor, {piece.row, to.cols, to.rows, all.cols - to.cols});
      row = piece.row + to.rows;

      const Window from{piece.row, 0, to.rows, to.cols};
      Assembly& values =
          whole_.tensors.try_emplace(piece.tensor, Assembly{piece.dtype, piece.shape})
              .first->second;
      if (slot.filler != Filler::none) fillable_[piece.tensor] = slot.module;
      if (const Assembly earlier = values.part(to); !earlier.slices.empty()) {
        whole_.repeats.push_back({whole(tensor).as(piece.dtype).part(from), earlier,
                                  ranks_differ(tensor, earlier.origin())});
      } else {
        values.slices.push_back({&tensor, from, to.row, to.col});
      }
    }
    expect_zeros(tensor, {row, 0, all.rows - row, all.cols});
  }

  void expect_zeros(const StoredTensor& tensor, const Window& window) {
    if (window.rows <= 0 || window.cols <= 0) return;
    const Assembly padding = whole(tensor).part(window);
    const bool is_rows = window.col == 0;
    const Index first = is_rows ? window.row : window.col;
    whole_.repeats.push_back(
        {padding,
         {padding.dtype, padding.shape},
         tensor.fault(text("expected zeros in {} {} to {}, which are padding for this {}",
                           is_rows ? "rows" : "columns", first,
                           first + (is_rows ? window.rows : window.cols) - 1, kConfigName))});
  }

  /// A tensor that the model has no place for. Those of layers contradict the config.
  void add_extra(const StoredTensor& tensor, bool is_like_others) {
    const bool is_layers = contains(tensor.name, ".layers.") && ends_with(tensor.name, ".weight");
    if (!rules_.traits.ignores_extras || is_like_others || is_layers) {
      return findings_.add_if_first(tensor.fault(
          text("is unknown: {} has no such tensor for this {}", model_.family, kConfigName)));
    }
    if (!tensor.has_shape()) return;
    const bool is_new = whole_.tensors.emplace(tensor.name, in_runtime_type(tensor)).second;
    if (is_new && !whole_.is_unused(tensor.name)) {
      findings_.skipped.push_back(
          text("the shape of {}: {} has no such tensor", tensor.name, model_.family));
    }
  }

  /// Whether it is there only because the runtime wants something in its place.
  bool is_filler(const std::string& name, const Assembly& values, const Recipe& recipe) const {
    const auto module = fillable_.find(name);
    if (!rules_.is_sharded() || module == fillable_.end()) return false;
    if (values.shape.empty()) return load_float(values.dtype, values.origin().bytes.data()) == 1;
    const bool may_be_added = rules_.traits.has_source_keys ? !recipe.description->has(name)
                                                            : module->second->kind == Kind::norm;
    return may_be_added && is_zero(values, {});
  }

  void tie() {
    const std::string embedding = model_.embedding + ".weight";
    const auto head = whole_.tensors.find(kHeadWeight);
    const Assembly* table = whole_.find(embedding);
    if (head == whole_.tensors.end()) {
      if (table != nullptr || !whole_.damaged.insert(embedding).second || rules_.is_sharded()) {
        return;
      }
      findings_.add_if_first({folder_.ranks.front().location, embedding, "is missing"});
    } else if (head->second.dtype != Dtype::float16) {
      findings_.add_if_first(head->second.origin().fault("is int8, but tied to the embedding"));
    } else if (table == nullptr) {
      whole_.tensors[embedding] = head->second;
      whole_.tensors.erase(head);
    } else {
      whole_.repeats.push_back(
          {head->second, *table,
           head->second.origin().fault(text("differs from {}, though {} has tie_word_embeddings",
                                            table->origin().name, kConfigName))});
    }
  }

  /// Float layers are exported as they were before smoothing, so they need the original norm.
  void settle_norm(const Module& norm, const Recipe& recipe) {
    const auto feeds = std::find_if(norm.feeds.begin(), norm.feeds.end(),
                                    [&](const auto& layer) { return !recipe.is_int8(layer); });
    bool is_twin = false;
    for (const char* end : {".weight", ".bias"}) {
      const Assembly* smoothed = whole_.find(norm.name + end);
      const Assembly* original = whole_.find(norm.name + kOriginal + end);
      // A runtime keeps no original bias, but an original that equals the norm had the same one.
      if (original == nullptr && smoothed != nullptr && is_twin) {
        whole_.tensors[norm.name + kOriginal + end] = *smoothed;
      }
      if (original == nullptr) continue;
      is_twin = rules_.is_sharded() && smoothed != nullptr && same_bytes(*smoothed, *original, {});
      if (smoothed == nullptr) {
        whole_.tensors[norm.name + end] = *original;
      } else if (feeds != norm.feeds.end()) {
        whole_.repeats.push_back(
            {*smoothed, *original,
             smoothed->origin().fault(
                 text("differs from {}, and the norm also feeds the float layer {}, so no single "
                      "norm is right",
                      original->origin().name, *feeds))});
      }
    }
  }

  const Folder& folder_;
  const Model& model_;
  const Rules& rules_;
  Findings& findings_;
  Whole whole_;
  std::map<std::string, const Module*> fillable_;
  std::map<std::string, std::string> files_;  ///< The first that holds each name on disk.
  std::vector<std::pair<std::string, const Rank*>> absent_;
};

}  // namespace

const Assembly* Whole::find(const std::string& name) const {
  const bool is_tied = model != nullptr && model->tied && name == kHeadWeight;
  const auto entry = tensors.find(is_tied ? model->embedding + ".weight" : name);
  return entry == tensors.end() ? nullptr : &entry->second;
}

bool Whole::is_int8(const std::string& layer) const {
  const Assembly* weight = find(layer + ".weight");
  const auto has = [&](const char* end, Dtype dtype) {
    const Assembly* values = find(layer + end);
    return values != nullptr && values->dtype == dtype;
  };
  return has(".weight", Dtype::int8) && weight->shape.size() == 2 &&
         has(".deq_scale", Dtype::int64) && has(".quant_bias", Dtype::int32) &&
         has(".input_scale", Dtype::float16) && has(".input_offset", Dtype::int8);
}

bool Whole::is_unused(const std::string& name) const {
  if (ends_with_any(name, {".weight_scale", ".weight_offset"})) return is_int8(layer_of(name));
  if (model == nullptr) return false;
  return ends_with(name, ".rotary_emb.inv_freq") || ends_with(layer_of(name), kOriginal) ||
         (model->tied && name == kHeadWeight);
}

Whole locate(const Folder& folder, Findings& findings) {
  return Locator(folder, findings).locate();
}

Fault ranks_differ(const StoredTensor& copy, const StoredTensor& original) {
  return copy.fault(text("differs from {}, where the ranks must agree", original.file));
}

Whole as_stored(const Rank& rank, const std::string& prefix) {
  Whole stored;
  for (auto entry = rank.tensors.lower_bound(prefix);
       entry != rank.tensors.end() && starts_with(entry->first, prefix); ++entry) {
    const auto& [name, tensor] = *entry;
    if (tensor.has_shape()) {
      stored.tensors.emplace(name, in_runtime_type(tensor));
    } else {
      stored.damaged.insert(name);
    }
  }
  return stored;
}

std::vector<Whole> wholes_of(const Folder& folder, Findings& findings) {
  if (folder.model) return {locate(folder, findings)};
  findings.skipped.push_back("the tensors' names and shapes: " + folder.why_unmapped);
  std::vector<Whole> wholes;
  for (const Rank& rank : folder.ranks) wholes.push_back(as_stored(rank));
  return wholes;
}

}  // namespace linsparse::files::checkpoint
