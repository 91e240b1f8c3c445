#include "checkpoint/open/folder.h"

#include "checkpoint/open/layers.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Unknown if the config cannot be used.
Architecture read_architecture(const Json& config, Findings& findings) try {
  return build_architecture(config);
} catch (const Error& error) {
  findings.add(Severity::unusable, Code::bad_config, error.place(), error.cause());
  Architecture unknown;
  unknown.config = unify_spellings(config);
  return unknown;
}

/// vLLM records no TP, but the height of the first fused layer reveals it. 0 if it does not.
int tp_from_shapes(const Architecture& architecture, const std::vector<Rank>& ranks) {
  Architecture first_group = architecture;
  first_group.modules.clear();
  for (const Module& module : architecture.modules) {
    if (!first_group.modules.empty() && module.fused_name != first_group.modules[0].fused_name)
      break;
    if (!module.fused_name.empty()) first_group.modules.push_back(module);
  }
  for (int tp = 1; tp <= std::min<Index>(architecture.heads, kMaxRanks); ++tp) {
    if (architecture.heads % tp != 0) continue;
    const Slot slot = Sharding{Layout::vllm_ascend, first_group, {}, tp}.slots(0).front();
    for (const Rank& rank : ranks) {
      const StoredTensor* weight = rank.find(slot.name);
      if (weight != nullptr && !weight->shape.empty() && weight->shape[0] == slot.shape[0])
        return tp;
    }
  }
  return 0;
}

int find_tp(const Listing& listing, const Architecture& architecture,
            const std::vector<Rank>& ranks) {
  if (listing.named_tp != 0) return listing.named_tp;
  if (listing.layout == Layout::vllm_ascend) {
    if (const int tp = tp_from_shapes(architecture, ranks)) return tp;
  }
  int tp = ranks.back().number + 1;
  const Description* description = ranks.front().whole_description.get();
  while (description != nullptr && tp < kMaxRanks && description->nested(tp)) ++tp;
  return tp;
}

void check_rank_numbers(const Listing& listing, int tp, const std::vector<Rank>& ranks,
                        Findings& findings) {
  for (int rank = 0; rank < tp; ++rank) {
    if (listing.ranks.count(rank) != 0) continue;
    findings.damage(Code::missing_file, {rank_location(listing.layout, rank, tp)},
                    text("rank {} of {} is missing", rank, tp));
  }
  for (const Rank& rank : ranks) {
    if (rank.number < tp) continue;
    findings.damage(Code::stray_file, {rank.location},
                    text("rank {} is beyond the tensor-parallel size {}", rank.number, tp));
  }
}

/// From the first rank that could be read whole.
Contents find_contents(Layout layout, const Architecture& architecture, QuantType type, int tp,
                       const std::vector<Rank>& ranks) {
  Contents contents{dense_form(type), {}, {}, {}};
  const auto rank =
      std::find_if(ranks.begin(), ranks.end(), [](const Rank& each) { return each.all_read; });
  if (rank == ranks.end()) return contents;
  const auto find = [&](const std::string& module, Role role) {
    return rank->find({disk_name(layout, architecture, module), role});
  };
  const auto is_layer = [&](const std::string& module) {
    const StoredTensor* weight = find(module, Role::weight);
    const bool is_half = contents.type == QuantType::w16a16s;
    return (weight != nullptr && weight->is_layer && (is_half || weight->dtype == Dtype::int8)) ||
           find(module, Role::deq_scale) != nullptr;
  };
  const auto may_be_whole = tables_split_by_loader(layout, architecture, type, tp);
  for (const Module& module : architecture.modules) {
    if ((module.kind == Kind::linear || module.kind == Kind::head) &&
        (is_layer(module.name) || (!module.fused_name.empty() && is_layer(module.fused_name)))) {
      contents.quantised.insert(module.name);
    }
    if (module.kind == Kind::norm &&
        rank->find({smoothed_name(layout, architecture, module), Role::weight}) != nullptr) {
      contents.smoothed_norms.insert(module.name);
    }
    if (std::count(may_be_whole.begin(), may_be_whole.end(), module.name) != 0) {
      const StoredTensor* table = find(module.name, Role::weight);
      const bool is_split =
          table != nullptr && table->shape.size() == 2 &&
          (table->shape[0] < module.shape[0] || table->shape[1] < module.shape[1]);
      if (!is_split) contents.whole_tables.insert(module.name);
    }
  }
  contents.norms_have_bias =
      rank->description != nullptr && rank->description->mentions_norm_bias();
  return contents;
}

std::string why_no_family_map(const Json& config, const Sharding& sharding,
                              const std::optional<ForeignType>& foreign, Findings& findings) {
  if (!config) return text("there is no usable {}", kConfigName);
  if (foreign) return text("{} is a type of another operator", excerpt(foreign->label));
  if (findings.has(Code::bad_config)) return text("{} has a fault", kConfigName);
  if (architecture_name(config).empty()) return text("{} names no architecture", kConfigName);
  if (!sharding.architecture.is_known()) {
    return text("the architecture \"{}\" is none of {}", excerpt(architecture_name(config)),
                family_names());
  }
  if (sharding.layout == Layout::vllm_mindspore) {
    return "how vllm-mindspore splits a model is not known";
  }
  std::string why = why_unsplittable(sharding.layout, sharding.architecture, sharding.tp);
  if (!why.empty()) findings.damage(Code::unsupported_tp, {kConfigName}, why);
  return why;
}

}  // namespace

std::string Folder::type_name() const {
  if (type == QuantType::foreign) return foreign->label;
  return type == QuantType::unlabelled ? "unknown" : label_of(type);
}

std::vector<Diagnostic> Folder::unreadable() const {
  std::vector<Diagnostic> faults;
  for (const Diagnostic& fault : findings.all()) {
    if (has_code(fault, Code::unreadable_file) || has_code(fault, Code::duplicate_tensor)) {
      faults.push_back(fault);
    }
  }
  return faults;
}

std::vector<Slot> family_slots(const Sharding& sharding, int rank) {
  const bool applies =
      sharding.architecture.is_known() && rank < sharding.tp &&
      why_unsplittable(sharding.layout, sharding.architecture, sharding.tp).empty();
  return applies ? sharding.slots(rank) : std::vector<Slot>();
}

Folder open_folder(const Path& path) {
  Findings findings;
  const Listing listing = list_files(path, findings);
  const Json config = read_config(listing, findings);
  const Architecture architecture = read_architecture(config, findings);

  std::vector<Rank> ranks = read_ranks(listing, findings);
  const std::optional<ForeignType> foreign = find_foreign_type(ranks, config);
  for (Rank& rank : ranks) rank = with_layers(std::move(rank), foreign.has_value(), findings);
  const QuantType type = find_model_type(ranks, foreign.has_value());
  const bool is_export = listing.layout == Layout::huggingface && is_compressed(type);
  const Layout layout = is_export ? Layout::modelslim : listing.layout;

  const int tp = is_sharded(layout) ? find_tp(listing, architecture, ranks) : 1;
  check_rank_numbers(listing, tp, ranks, findings);
  const Sharding sharding{layout, architecture,
                          find_contents(layout, architecture, type, tp, ranks), tp};
  const RankMap slots = [&](int rank) { return family_slots(sharding, rank); };
  for (Rank& rank : ranks) rank = with_exact_shapes(std::move(rank), slots, findings);
  const std::string why = why_no_family_map(config, sharding, foreign, findings);

  return {path,
          listing.entries,
          layout,
          tp,
          type,
          foreign,
          config,
          architecture,
          sharding.contents,
          why,
          std::move(ranks),
          std::move(findings)};
}

}  // namespace linsparse::files::checkpoint
