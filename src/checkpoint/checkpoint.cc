#include "checkpoint/checkpoint.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "checkpoint/layers.h"
#include "checkpoint/model.h"
#include "checkpoint/strings.h"
#include "io/input.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Calls `read(path)` for a file of the checkpoint. An error becomes a fault, and returns false.
template <class Read>
bool try_reading(Checkpoint& checkpoint, const std::string& file, const Read& read) {
  const Path path = checkpoint.folder / file;
  try {
    read(path);
    return true;
  } catch (const Error& error) {
    const Fault fault{file, "", replaced(error.what(), printable(path.string()) + ": ", "")};
    checkpoint.faults.add(fault);
    checkpoint.unreadable.add(fault);
    return false;
  }
}

void read_weights(Checkpoint& checkpoint, const RankFiles& files, Rank& rank) {
  rank.all_read = !files.weights.empty();
  rank.location = rank.all_read ? files.weights.front() : files.folder;
  for (const std::string& file : files.weights) {
    rank.all_read &= try_reading(checkpoint, file, [&](const Path& path) {
      const Safetensors contents(path);
      rank.files[file] = contents.metadata();
      for (const auto& [name, entry] : contents.entries()) {
        const auto [first, is_new] = rank.tensors.try_emplace(
            name, StoredTensor{name, file, entry.dtype, entry.shape, contents.bytes(name)});
        if (!is_new) checkpoint.faults.add({file, name, "is also in " + first->second.file});
      }
    });
  }
}

/// The description in a subfolder of the checkpoint, or "" if it has none.
std::string read_description(Checkpoint& checkpoint, const std::string& subfolder) {
  std::vector<std::string> files;
  for (const std::string& name : list_folder(checkpoint.folder / subfolder)) {
    if (is_description_name(name)) files.push_back(subfolder + name);
  }
  if (files.empty()) return "";
  const std::string current = subfolder + std::string(kDescriptionName);
  const bool has_current = std::count(files.begin(), files.end(), current) != 0;
  std::string file = has_current ? current : files[0];
  if (!has_current && files.size() > 1) {
    checkpoint.faults.add({files[1], "", "is a second description, beside " + file});
  }
  try_reading(checkpoint, file, [&](const Path& path) {
    const InputFile input(path);
    checkpoint.descriptions.emplace(file, Description::parse(input.bytes().chars(), input.name()));
  });
  return file;
}

/// Without a description, only a `*.safetensors.index.json` can show that a file is missing. The
/// names in it are compared with the files found, and never opened.
void check_weight_map(Checkpoint& checkpoint, const std::string& file, const RankFiles& found) {
  try_reading(checkpoint, file, [&](const Path& path) {
    const Json json = read_json(path);
    if (!json.contains("weight_map")) return;
    const Rank& rank = checkpoint.ranks.front();
    std::set<std::string> known(found.weights.begin(), found.weights.end());
    for (const auto& entry : json["weight_map"].items()) {
      if (!entry.value().is_string() || rank.find(entry.key()) != nullptr) continue;
      const std::string shard = entry.value().get<std::string>();
      if (known.insert(shard).second) {
        checkpoint.faults.add({file, entry.key(), "is in the missing file " + excerpt(shard)});
      }
    }
  });
}

/// vLLM records no TP, but the rows of a fused attention layer reveal it. 0 if they do not.
int tp_from_shapes(const Checkpoint& checkpoint) {
  if (!checkpoint.config) return 0;
  for (const Rank& rank : checkpoint.ranks) {
    for (const auto& [name, tensor] : rank.tensors) {
      if ((ends_with(name, ".qkv_proj.deq_scale") && tensor.shape.size() == 1) ||
          (ends_with(name, ".qkv_proj.weight") && tensor.shape.size() == 2)) {
        return tp_for_qkv_rows(*checkpoint.config, tensor.shape[0]);
      }
    }
  }
  return 0;
}

void count_ranks(Checkpoint& checkpoint, const Listing& listing) {
  if (!checkpoint.is_sharded()) return;
  int& tp = checkpoint.tp;
  tp = listing.layout == Layout::mindie ? listing.named_tp : tp_from_shapes(checkpoint);
  if (tp == 0) {
    tp = checkpoint.ranks.back().number + 1;
    for (const auto& [file, description] : checkpoint.descriptions) {
      tp = std::max(tp, std::min(description.nested_ranks(), kMaxRanks));
    }
  }
  for (int rank = 0; rank < tp; ++rank) {
    if (listing.ranks.count(rank) != 0) continue;
    checkpoint.faults.add(
        {rank_location(listing.layout, rank, tp), "", text("rank {} of {} is missing", rank, tp)});
  }
  for (const Rank& rank : checkpoint.ranks) {
    if (rank.number < tp) continue;
    checkpoint.faults.add({rank.location, "",
                           text("rank {} is beyond the tensor-parallel size {}", rank.number, tp)});
  }
}

std::string find_quant_type(const Checkpoint& checkpoint) {
  bool has_int8 = false;
  bool has_weight_scale = false;
  for (const Rank& rank : checkpoint.ranks) {
    for (const std::string& layer : rank.layers) {
      const StoredTensor& weight = rank.weight(layer);
      const bool is_int8 = weight.dtype == Dtype::int8;
      if (weight.is_compressed()) return std::string(is_int8 ? kW8a8sc : kW16a16sc);
      has_int8 |= is_int8;
      has_weight_scale |= rank.find(layer + ".weight_scale") != nullptr;
    }
  }
  if (!checkpoint.descriptions.empty()) {
    const std::string described = checkpoint.descriptions.begin()->second.quant_type();
    const auto is_read = [](const Rank& rank) { return rank.all_read; };
    const bool all_read = std::all_of(checkpoint.ranks.begin(), checkpoint.ranks.end(), is_read);
    return all_read ? dense_label(described) : described;
  }
  if (checkpoint.config && !checkpoint.config->quant_method.empty()) {
    return checkpoint.config->quant_method;
  }
  if (has_int8) return std::string(has_weight_scale ? kW8a8 : kW8a8s);
  return checkpoint.ranks.front().all_read ? std::string(kFloat) : "unknown";
}

}  // namespace

const StoredTensor* Rank::find(const std::string& name) const {
  const auto entry = tensors.find(name);
  return entry == tensors.end() ? nullptr : &entry->second;
}

std::vector<std::string> Rank::keys(const std::string& tensor) const {
  if (description && !description->label(tensor).empty()) return {tensor};
  return unfused_names(tensor);
}

std::string Rank::label(const std::string& tensor) const {
  return description ? description->label(keys(tensor).front()) : "";
}

Checkpoint open(const Path& folder) {
  Checkpoint checkpoint;
  checkpoint.folder = folder;
  const Listing listing = find_weights(folder, checkpoint.faults);
  checkpoint.layout = listing.layout;

  const bool has_own_descriptions = listing.layout == Layout::mindie;
  const std::string root_description = has_own_descriptions ? "" : read_description(checkpoint, "");
  for (const auto& [number, files] : listing.ranks) {
    Rank& rank = checkpoint.ranks.emplace_back();
    rank.number = number;
    read_weights(checkpoint, files, rank);
    rank.description_file = has_own_descriptions && !files.weights.empty()
                                ? read_description(checkpoint, files.folder)
                                : root_description;
    const auto description = checkpoint.descriptions.find(rank.description_file);
    if (description != checkpoint.descriptions.end()) {
      rank.description = description->second.of_rank(number);
    }
  }
  for (const std::string& name : list_folder(folder)) {
    if (name == kConfigName) {
      try_reading(checkpoint, name, [&](const Path& path) {
        const InputFile input(path);
        checkpoint.config = parse_config(input.bytes().chars(), input.name());
      });
    } else if (ends_with(name, ".safetensors.index.json") && !starts_with(name, ".") &&
               checkpoint.descriptions.empty() && !checkpoint.is_sharded()) {
      check_weight_map(checkpoint, name, listing.ranks.at(0));
    }
  }

  count_ranks(checkpoint, listing);
  for (Rank& rank : checkpoint.ranks) {
    find_layers(rank, checkpoint.config.value_or(Config()), checkpoint.tp, checkpoint.faults);
  }
  checkpoint.quant_type = find_quant_type(checkpoint);
  if (!checkpoint.is_sharded() && is_compressed(checkpoint.quant_type)) {
    checkpoint.layout = Layout::modelslim;
  }
  return checkpoint;
}

}  // namespace linsparse::files::checkpoint
