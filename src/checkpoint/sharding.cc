#include "checkpoint/sharding.h"

#include "checkpoint/checks.h"
#include "checkpoint/floats.h"
#include "checkpoint/folding.h"
#include "checkpoint/strings.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

const StoredTensor& scalar_one() {
  static const auto& one =
      *new StoredTensor{"", "", Dtype::float32, {}, Blob::adopt(std::vector{1.0F})};
  return one;
}

Recipe recipe_for(const Whole& whole, const Description& description) {
  Recipe recipe;
  recipe.is_half = description.quant_type() == kW16a16s;
  recipe.description = &description;
  for (const Module& module : whole.model->modules) {
    const Assembly& weight = *whole.find(module.name + ".weight");
    if (weight.dtype == Dtype::int8 || (recipe.is_half && weight.origin().is_layer)) {
      recipe.sparse.insert(module.name);
    }
    if (whole.find(module.name + kOriginal + ".weight") != nullptr) {
      recipe.smoothed.insert(module.name);
    }
  }
  return recipe;
}

class Cutter {
 public:
  Cutter(const Whole& whole, const Rules& rules, const Options& options, Conversion& conversion)
      : whole_(whole), rules_(rules), options_(options), conversion_(conversion) {}

  /// None if the slot stays empty.
  std::optional<Assembly> cut(const Slot& slot) {
    const auto is_held = [&](const Piece& piece) {
      return whole_.tensors.count(piece.tensor) != 0;
    };
    const bool is_wanted = slot.need == Need::required || slot.filler != Filler::none ||
                           std::any_of(slot.pieces.begin(), slot.pieces.end(), is_held);
    if (slot.need == Need::never || !is_wanted) return {};

    Assembly result{slot.dtype, slot.shape};
    for (const Piece& piece : slot.pieces) {
      const Assembly* values = slot.need == Need::optional && is_held(piece)
                                   ? &whole_.tensors.at(piece.tensor)
                                   : whole_.find(piece.tensor);
      if (values == nullptr) {
        fill(slot, piece, result);
        continue;
      }
      use(*values, slot);
      const Assembly part = values->part(piece.source);
      if (&piece != &slot.pieces.front() && piece.row == slot.pieces.front().row) {
        expect_equal(part, result.as(part.dtype));
        continue;
      }
      for (Slice slice : part.slices) {
        slice.row += piece.row;
        result.slices.push_back(slice);
      }
    }
    return result;
  }

  /// For what no slot took.
  void drop_the_rest() {
    for (const auto& [name, values] : whole_.tensors) {
      if (used_.count(&values) == 0) drop(name, values.origin());
    }
  }

  const Findings& findings() const { return findings_; }

 private:
  void drop(const std::string& name, const StoredTensor& origin) {
    const std::string_view runtime = rules_.traits.title;
    std::string why = why_redundant(whole_, name, options_);
    if (why.empty() && rules_.ignores(*whole_.model, name)) {
      why = text("it is NOT zero, but {} never applies it, and so gives other logits", runtime);
    }
    if (why.empty()) {
      const char* doubt = !ends_with(name, ".bias")        ? "is unknown to us"
                          : whole_.is_int8(layer_of(name)) ? "was never folded into quant_bias"
                                                           : "is not zero";
      return findings_.add_if_first(
          origin.fault(text("{} has no place for it, and it {}", runtime, doubt)));
    }
    // Nothing else would read it, but for a tied head, which has been compared with the embedding.
    Meter unseen;
    if (name != kHeadWeight) scan(origin, findings_, options_, unseen);
    if (!ends_with(layer_of(name), kOriginal)) {
      conversion_.dropped.push_back({name, why});
    } else if (origins_.count(&origin) == 0) {
      conversion_.dropped.push_back({origin.name, why});
    }
  }

  /// A bias that the source's runtime had no place for was run as zeros.
  void fill(const Slot& slot, const Piece& piece, Assembly& result) {
    if (slot.filler == Filler::one) {
      result.slices = whole(scalar_one()).slices;
    } else if (slot.filler == Filler::none && !ends_with(piece.tensor, ".bias")) {
      findings_.add_if_first(
          {"", piece.tensor, text("is missing, and {} needs it", rules_.traits.title)});
    }
  }

  void use(const Assembly& values, const Slot& slot) {
    const StoredTensor& origin = values.origin();
    if (!slot.objection.empty()) findings_.add_if_first(origin.fault(slot.objection));
    used_.insert(&values);
    const bool is_rounded = values.dtype == Dtype::float16 && origin.dtype != Dtype::float16;
    if (origins_.insert(&origin).second && is_rounded) {
      conversion_.rounded.push_back({origin.name, std::string(name(origin.dtype))});
    }
  }

  void expect_equal(const Assembly& values, const Assembly& kept) {
    if (kept.slices.empty() || same_bytes(values, kept, options_)) return;
    findings_.add_if_first(
        values.origin().fault(text("differs from {}, and {} keeps one tensor for both",
                                   kept.origin().name, rules_.traits.title)));
  }

  const Whole& whole_;
  const Rules& rules_;
  const Options& options_;
  Conversion& conversion_;
  Findings findings_;
  std::set<const Assembly*> used_;
  std::set<const StoredTensor*> origins_;
};

}  // namespace

void shard(const Whole& whole, const Rules& rules, int tp, const Options& options, Draft& draft,
           Conversion& conversion) {
  const Recipe recipe = recipe_for(whole, draft.description);
  Cutter cutter(whole, rules, options, conversion);
  for (int rank = 0; rank < tp; ++rank) {
    check_interrupt();
    std::vector<OutputTensor>& tensors = draft.ranks.emplace_back();
    for (const Slot& slot : map_rank(rules, {*whole.model, draft.config, recipe, rank, tp})) {
      if (auto values = cutter.cut(slot)) {
        tensors.push_back({slot.name, *std::move(values), slot.compressed});
      }
    }
  }
  cutter.drop_the_rest();
  throw_if_any(cutter.findings().faults());
}

}  // namespace linsparse::files::checkpoint
