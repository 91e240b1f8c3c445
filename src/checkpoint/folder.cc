#include "checkpoint/folder.h"

#include "checkpoint/layers.h"
#include "checkpoint/rank_files.h"
#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

void count_ranks(Folder& folder, const Listing& listing) {
  const Rules& rules = folder.rules();
  if (!rules.is_sharded()) return;
  int& tp = folder.tp = listing.named_tp != 0 ? listing.named_tp : rules.find_tp(folder);
  if (tp == 0) {
    tp = folder.ranks.back().number + 1;
    for (const auto& [file, description] : folder.descriptions) {
      tp = std::max(tp, std::min(description->nested_ranks(), kMaxRanks));
    }
  }
  for (int rank = 0; rank < tp; ++rank) {
    if (listing.ranks.count(rank) != 0) continue;
    folder.findings.add({rules.location(rank, tp), "", text("rank {} of {} is missing", rank, tp)});
  }
  for (const Rank& rank : folder.ranks) {
    if (rank.number < tp) continue;
    folder.findings.add({rank.location, "",
                         text("rank {} is beyond the tensor-parallel size {}", rank.number, tp)});
  }
}

std::string find_quant_type(const Folder& folder) {
  bool has_compressed = false;
  bool has_int8 = false;
  bool has_weight_scale = false;
  bool is_labelled_sparse = false;
  for (const Rank& rank : folder.ranks) {
    for (const std::string& layer : rank.layers) {
      const StoredTensor& weight = rank.weight(layer);
      const bool is_int8 = weight.dtype == Dtype::int8;
      if (weight.is_compressed() && is_int8) return kW8a8sc;
      has_compressed |= weight.is_compressed();
      has_int8 |= is_int8;
      has_weight_scale |= rank.find(layer + ".weight_scale") != nullptr;
      is_labelled_sparse |= is_sparse(folder.label(rank, weight.name));
    }
  }
  const auto is_read = [](const Rank& rank) { return rank.all_read; };
  const bool all_read = std::all_of(folder.ranks.begin(), folder.ranks.end(), is_read);
  if (has_compressed) return kW16a16sc;
  if (is_labelled_sparse) return has_int8 ? kW8a8s : kW16a16s;
  for (const Rank& rank : folder.ranks) {
    if (rank.description == nullptr) continue;
    const std::string described = rank.description->quant_type();
    return all_read ? dense_label(described) : described;
  }
  const Config quantization = folder.config.value_or(Config()).section("quantization_config");
  if (quantization.has("quant_method")) return quantization.word("quant_method");
  if (has_int8) return has_weight_scale ? kW8a8 : kW8a8s;
  return all_read ? kFloat : "unknown";
}

/// Sets the model, or returns why there is none. One that cannot be mapped may still be set.
std::string find_model(Folder& folder) {
  const std::string& type = folder.quant_type;
  if (!folder.config) return text("there is no usable {}", kConfigName);
  if (!is_sparse(type) && type != kW8a8 && type != kFloat) {
    return text("the type {} has tensors of its own", excerpt(type));
  }
  try {
    folder.model = build_model(*folder.config);
  } catch (const Error& error) {
    const bool is_missing = dynamic_cast<const MissingSize*>(&error) != nullptr;
    if (!is_missing || folder.rules().is_sharded()) folder.findings.add(to_fault(error));
    return error.what();
  }
  if (!folder.model) {
    if (folder.config->architecture().empty()) return text("{} names no architecture", kConfigName);
    return text("the architecture \"{}\" is none of {}", excerpt(folder.config->architecture()),
                family_names());
  }
  const std::optional<Objection> objection = folder.rules().object_to(*folder.model, folder.tp);
  const bool is_scrambled = objection && objection->weight == Objection::Weight::scrambled;
  if (is_scrambled) folder.model.reset();
  if (!folder.rules().traits.is_mapped) {
    return text("how {} splits a model is not known", folder.rules().traits.title);
  }
  if (!objection) return "";
  const Fault fault{kConfigName, "", objection->message};
  if (is_scrambled) {
    folder.findings.add(fault);
    return objection->message;
  }
  if (objection->weight == Objection::Weight::doubt) {
    folder.findings.notes.push_back(
        text("{}; {}", objection->message, working_sizes(folder.rules(), *folder.model)));
  } else if (is_compressed(type)) {
    folder.findings.add_curable(fault);
  }
  return "";
}

}  // namespace

std::vector<std::string> Folder::keys(const Rank& rank, const std::string& tensor) const {
  if (rank.description != nullptr && rank.description->has(tensor)) return {tensor};
  return rules().keys(tensor);
}

std::string Folder::label(const Rank& rank, const std::string& tensor) const {
  return rank.description != nullptr ? rank.description->label(keys(rank, tensor).front()) : "";
}

Recipe Folder::recipe(const Model& of, const Rank& rank) const {
  static const Description& none = *new Description();
  Recipe found;
  found.is_half = dense_label(quant_type) == kW16a16s;
  found.is_on_disk = true;
  found.description = rank.description != nullptr ? rank.description.get() : &none;
  for (const Module& module : of.modules) {
    for (const bool fused : {true, false}) {
      const std::string name = rules().name_on_disk(of, module, fused);
      const StoredTensor* weight = rank.find(name + ".weight");
      const bool is_layer = (weight != nullptr && weight->is_layer &&
                             (found.is_half || weight->dtype == Dtype::int8)) ||
                            rank.find(name + ".deq_scale");
      if (is_layer && (module.kind == Kind::linear || module.kind == Kind::head)) {
        found.sparse.insert(module.name);
      }
      if (module.kind == Kind::norm &&
          rank.find(text("{}{}.weight", name, rules().traits.smoothed_norm))) {
        found.smoothed.insert(module.name);
      }
    }
  }
  return found;
}

std::shared_ptr<const Folder> open_folder(const Path& path) {
  auto opened = std::make_shared<Folder>();
  Folder& folder = *opened;
  folder.path = path;
  folder.entries = names_in(path);
  const Listing listing = find_weights(path, folder.findings);
  folder.layout = listing.layout;
  read_files(listing, folder);
  count_ranks(folder, listing);
  for (Rank& rank : folder.ranks) find_layers(folder, rank);

  folder.quant_type = find_quant_type(folder);
  if (!folder.rules().is_sharded() && is_compressed(folder.quant_type)) {
    folder.layout = Layout::modelslim;
  }
  folder.why_unmapped = find_model(folder);
  for (Rank& rank : folder.ranks) settle_shapes(folder, rank);
  if (!folder.why_unmapped.empty()) folder.model.reset();
  return opened;
}

}  // namespace linsparse::files::checkpoint
