#include "checkpoint/sharding.h"

#include <algorithm>
#include <set>

#include "checkpoint/cast.h"
#include "checkpoint/layers.h"
#include "checkpoint/strings.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

const StoredTensor& scalar_one() {
  static const StoredTensor one{"", "", Dtype::float32, {}, Blob::adopt(std::vector{1.0F})};
  return one;
}

class Locator {
 public:
  Locator(const Checkpoint& checkpoint, const Options& options, Faults& faults)
      : checkpoint_(checkpoint), options_(options), faults_(faults) {
    for (const Rank& rank : checkpoint.ranks) {
      if (rank.all_read && rank.number < checkpoint.tp) ranks_.push_back(&rank);
    }
  }

  WholeModel locate() && {
    if (ranks_.empty()) return {};
    const Rank& first = *ranks_.front();
    Recipe recipe;
    recipe.is_quantised = [&](const std::string& layer) { return is_quantised(layer); };
    if (first.description) {
      for (const std::string& key : first.description->labelled_keys()) {
        recipe.norm_bias |= key.find("norm.bias") != std::string::npos;
      }
    }
    for (const auto& [name, tensor] : first.tensors) {
      has_attention_scales_ |= name.find(".self_attn.attn._") != std::string::npos;
    }
    for (const Slot& slot : model_slots(*checkpoint_.config, recipe)) {
      LocatedSlot& located = model_.slots.emplace_back(LocatedSlot{slot, {}});
      located.parts.resize(slot.parts.size());
      if (checkpoint_.is_sharded()) {
        locate_in_ranks(located);
      } else {
        locate_unsharded(located);
      }
      if (slot.absent == Absent::one && located.parts[0].empty()) {
        located.parts[0] = {{&scalar_one(), 0, 0, 1}};
      }
    }
    for (const Rank* rank : ranks_) {
      for (const auto& [name, tensor] : rank->tensors) {
        if (used_.count(&tensor) == 0) drop_or_refuse(*rank, tensor);
      }
    }
    return std::move(model_);
  }

 private:
  bool is_quantised(const std::string& layer) {
    const Rank& rank = *ranks_.front();
    const std::string fused = layer + ".weight";
    const StoredTensor* first = nullptr;
    for (const auto& name : checkpoint_.is_sharded() ? std::vector{fused} : unfused_names(fused)) {
      const StoredTensor* weight = rank.find(name);
      if (weight == nullptr) continue;
      if (first == nullptr) first = weight;
      if ((weight->dtype == Dtype::int8) != (first->dtype == Dtype::int8)) {
        faults_.add(weight->fault(text("is {} but {} is {}, and fused layers must agree",
                                       files::name(weight->dtype), first->name,
                                       files::name(first->dtype))));
      }
    }
    return first != nullptr ? first->dtype == Dtype::int8
                            : dense_label(rank.label(fused)) == kW8a8s;
  }

  /// The tensor, if it is there and fits. Only an unsharded source may have another type.
  const StoredTensor* claim(const Rank& rank, const std::string& name, const Slot& slot,
                            const Shape& shape, bool required) {
    const StoredTensor* tensor = rank.find(name);
    if (tensor == nullptr) {
      if (required) faults_.add_if_first({rank.location, name, "is missing"});
      return nullptr;
    }
    used_.insert(tensor);
    if (!tensor->has_shape()) return nullptr;
    const bool may_cast = !checkpoint_.is_sharded() && !slot.is_quantised_weight();
    const bool type_fits =
        may_cast ? can_cast(tensor->dtype, slot.dtype) : tensor->dtype == slot.dtype;
    if (type_fits && tensor->shape == shape) return tensor;
    faults_.add_if_first(
        tensor->fault(text("expected {} for this {}, found {}", describe(slot.dtype, shape),
                           kConfigName, describe(tensor->dtype, tensor->shape))));
    return nullptr;
  }

  /// The first slice at each place is kept. Later ones are copies, and must equal it.
  void place(const Slot& slot, const Slice& slice, std::vector<Slice>& slices) {
    if (slices.empty() || slices.back().first != slice.first) return slices.push_back(slice);
    const auto alone = [&](const Slice& one) {
      return Assembly{slot.dtype,
                      slot.shape_with(one.count),
                      slot.axis,
                      {{one.tensor, one.source_first, 0, one.count}}};
    };
    const StoredTensor& original = *slices.back().tensor;
    try {
      if (same_bytes(alone(slices.back()), alone(slice), options_)) return;
      faults_.add_if_first(slice.tensor->fault(
          checkpoint_.is_sharded()
              ? ranks_differ(original)
              : text("differs from {}, and vLLM keeps one tensor for both", original.name)));
    } catch (const FaultError& error) {
      faults_.add_if_first(error.fault());
    }
  }

  void locate_in_ranks(LocatedSlot& located) {
    const Slot& slot = located.slot;
    const int tp = checkpoint_.tp;
    // Older versions of vLLM save no attention scales.
    const bool required = slot.absent != Absent::one || has_attention_scales_;
    for (const Rank* rank : ranks_) {
      const StoredTensor* tensor = claim(*rank, slot.name, slot, slot.shape_at(tp), required);
      if (tensor == nullptr) continue;
      Index offset = 0;
      for (std::size_t i = 0; i < slot.parts.size(); ++i) {
        const Part& part = slot.parts[i];
        place(slot, {tensor, offset, part.share_first(rank->number, tp), part.share_size(tp)},
              located.parts[i]);
        offset += part.share_size(tp);
      }
    }
  }

  void locate_unsharded(LocatedSlot& located) {
    const Slot& slot = located.slot;
    const Rank& rank = *ranks_.front();
    for (std::size_t i = 0; i < slot.parts.size(); ++i) {
      const Part& part = slot.parts[i];
      std::vector<std::string> names{part.name};
      names.insert(names.end(), slot.aliases.begin(), slot.aliases.end());
      const auto is_there = [&](const std::string& name) { return rank.find(name) != nullptr; };
      const bool required =
          slot.absent == Absent::refuse && std::none_of(names.begin(), names.end(), is_there);
      for (const std::string& name : names) {
        const StoredTensor* tensor = claim(rank, name, slot, slot.shape_with(part.size), required);
        if (tensor != nullptr) place(slot, {tensor, 0, 0, part.size}, located.parts[i]);
      }
    }
  }

  bool is_redundant(const Rank& rank, const StoredTensor& tensor) const {
    if (ends_with_any(tensor.name, {".module.weight", ".module.bias", ".weight_scale",
                                    ".weight_offset", ".rotary_emb.inv_freq"})) {
      return true;
    }
    if (!ends_with(tensor.name, ".bias")) return false;
    const bool is_in_quant_bias =
        used_.count(rank.find(layer_of(tensor.name) + ".quant_bias")) != 0;
    return is_in_quant_bias || is_zero(tensor, options_);
  }

  void drop_or_refuse(const Rank& rank, const StoredTensor& tensor) {
    if (!checkpoint_.is_sharded() && is_redundant(rank, tensor)) {
      model_.dropped.push_back(tensor.name);
    } else {
      faults_.add_if_first(tensor.fault(text("is unknown: vLLM's {} has no such tensor for this {}",
                                             checkpoint_.config->architecture, kConfigName)));
    }
  }

  const Checkpoint& checkpoint_;
  const Options& options_;
  Faults& faults_;
  std::vector<const Rank*> ranks_;
  bool has_attention_scales_ = false;
  std::set<const StoredTensor*> used_;
  WholeModel model_;
};

}  // namespace

Assembly LocatedSlot::cut(int rank, int tp) const {
  Assembly assembly{slot.dtype, slot.shape_at(tp), slot.axis, {}};
  Index offset = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Index share_first = slot.parts[i].share_first(rank, tp);
    const Index share_size = slot.parts[i].share_size(tp);
    for (const Slice& slice : parts[i]) {
      const Index first = std::max(share_first, slice.first);
      const Index end = std::min(share_first + share_size, slice.first + slice.count);
      if (first >= end) continue;
      assembly.slices.push_back({slice.tensor, slice.source_first + first - slice.first,
                                 offset + first - share_first, end - first});
    }
    offset += share_size;
  }
  return assembly;
}

std::string ranks_differ(const StoredTensor& original) {
  return text("differs from {}, where the ranks must agree", original.file);
}

WholeModel locate_model(const Checkpoint& checkpoint, const Options& options, Faults& faults) {
  return Locator(checkpoint, options, faults).locate();
}

}  // namespace linsparse::files::checkpoint
