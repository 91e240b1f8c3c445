#include "checkpoint/convert/shard.h"

#include "checkpoint/verify/quant_bias.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

const StoredTensor& scalar_one() {
  static const auto& one =
      *new StoredTensor{{}, "", Dtype::float32, {}, Blob::adopt(std::vector{1.0F})};
  return one;
}

class SlotFiller {
 public:
  SlotFiller(const Unsharded& model, const std::string& target, const Options& options,
             Conversion& changes)
      : model_(model), target_(target), options_(options), changes_(changes) {}

  /// None if the slot stays empty.
  std::optional<LazyTensor> fill(const Slot& slot) {
    const auto is_held = [&](const Shard& shard) {
      return model_.tensors.count(shard.tensor) != 0;
    };
    const bool has_values =
        slot.filler != Filler::none || std::any_of(slot.shards.begin(), slot.shards.end(), is_held);
    if (slot.need != Need::required && !(slot.need == Need::optional && has_values)) return {};

    LazyTensor filled{slot.dtype, slot.shape};
    for (const Shard& shard : slot.shards) {
      // A tied head that the source stores too keeps its own bytes where it is optional.
      const LazyTensor* tensor = slot.need == Need::optional && is_held(shard)
                                     ? &model_.tensors.at(shard.tensor)
                                     : model_.find(shard.tensor);
      if (tensor == nullptr) {
        fill_missing(slot, shard, filled);
        continue;
      }
      mark_used(*tensor, slot);
      const LazyTensor values = tensor->crop(shard.rect);
      // Fused layers have one input_scale and one input_offset between them.
      const bool overlays_first =
          &shard != slot.shards.data() && shard.slot_row == slot.shards[0].slot_row;
      if (overlays_first) {
        expect_equal(values, filled.as(values.dtype));
        continue;
      }
      for (Piece piece : values.pieces) {
        piece.row += shard.slot_row;
        filled.pieces.push_back(piece);
      }
    }
    return filled;
  }

  /// Drops what no slot took, and throws if anything is wrong.
  void finish() {
    for (const auto& [name, tensor] : model_.tensors) {
      if (used_.count(&tensor) == 0) drop(name, tensor.origin());
    }
    throw_if_any(findings_.faults());
  }

 private:
  void drop(const TensorName& name, const StoredTensor& origin) {
    const std::string why = why_redundant(model_, name, options_);
    if (why.empty()) {
      const char* objection = name.role != Role::bias          ? "is unknown to us"
                              : model_.int8_layer(name.module) ? "is not included in quant_bias"
                                                               : "is not zero";
      return findings_.damage(Code::unsupported_model, origin.place(),
                              text("{} has no place for it, and it {}", target_, objection));
    }
    // Nothing else would read it. A tied head has been compared with the embedding.
    Meter unseen;
    if (!looks_like_head(name.module)) scan(origin, findings_, options_, unseen);
    // One stored tensor may hold several: a fused bias, or a norm that smoothing left as it was.
    if (used_origins_.insert(&origin).second) changes_.dropped.push_back({origin.name.text(), why});
  }

  /// A missing bias stays zero: the source's runtime had no place for it, and so ran without it.
  void fill_missing(const Slot& slot, const Shard& shard, LazyTensor& filled) {
    if (slot.filler == Filler::one) {
      filled.pieces = lazy(scalar_one()).pieces;
    } else if (shard.tensor.role != Role::bias) {
      findings_.damage(Code::missing_tensor, {"", shard.tensor.text()},
                       text("is missing, and {} needs it", target_));
    }
  }

  void mark_used(const LazyTensor& tensor, const Slot& slot) {
    const StoredTensor& origin = tensor.origin();
    used_.insert(&tensor);
    const bool is_rounded = slot.dtype == Dtype::float16 && tensor.dtype == Dtype::float16 &&
                            origin.dtype != Dtype::float16;
    if (used_origins_.insert(&origin).second && is_rounded) {
      changes_.rounded.push_back({origin.name.text(), std::string(name(origin.dtype))});
    }
  }

  void expect_equal(const LazyTensor& values, const LazyTensor& kept) {
    if (kept.pieces.empty() || same_bytes(values, kept, options_)) return;
    findings_.damage(Code::unsupported_model, values.origin().place(),
                     text("differs from {}, and {} keeps one tensor for both",
                          kept.origin().name.text(), target_));
  }

  const Unsharded& model_;
  const std::string& target_;
  const Options& options_;
  Conversion& changes_;
  Findings findings_;
  std::set<const LazyTensor*> used_;
  std::set<const StoredTensor*> used_origins_;
};

}  // namespace

Ranks shard(const Unsharded& model, const RankMap& map, int tp, const std::string& target,
            const Options& options, Conversion& changes) {
  SlotFiller filler(model, target, options, changes);
  Ranks ranks(tp);
  for (int rank = 0; rank < tp; ++rank) {
    check_interrupt();
    for (const Slot& slot : map(rank)) {
      if (std::optional<LazyTensor> values = filler.fill(slot)) {
        ranks[rank].push_back({slot.name, *std::move(values), slot.compress_on_write});
      }
    }
  }
  filler.finish();
  return ranks;
}

}  // namespace linsparse::files::checkpoint
