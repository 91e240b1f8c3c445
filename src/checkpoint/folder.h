// An open checkpoint: every header read, every file mapped, and no weight touched.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/runtimes/rules.h"
#include "io/safetensors.h"
#include "linsparse/files/checkpoint.h"

namespace linsparse::files::checkpoint {

/// Paths are relative to the checkpoint's folder.
struct Rank {
  int number = 0;
  std::string location;                   ///< The file that a missing tensor is blamed on.
  std::map<std::string, Metadata> files;  ///< Those that could be read.
  bool all_read = true;                   ///< If not, a tensor's absence is no news.
  std::shared_ptr<const Description> description;
  std::string description_file;
  std::vector<std::string> unused_descriptions;
  std::map<std::string, StoredTensor> tensors;
  /// The `weight`, `index` and `info` of each compressed layer, as they are stored.
  std::map<std::string, StoredTensor> folded;
  /// Those with an int8, a W16A16S or a compressed weight, in natural order, without ".weight".
  std::vector<std::string> layers;

  const StoredTensor* find(const std::string& name) const {
    const auto entry = tensors.find(name);
    return entry == tensors.end() ? nullptr : &entry->second;
  }
  const StoredTensor& weight(const std::string& layer) const {
    return tensors.at(layer + ".weight");
  }
};

struct Folder {
  Path path;
  std::vector<std::string> entries;  ///< The names at its top.
  Layout layout = Layout::huggingface;
  std::string quant_type;  ///< What the tensors are, even where the description disagrees.
  int tp = 1;
  std::optional<Config> config;
  /// None if there is no map for this checkpoint, and then `why_unmapped` says so.
  std::optional<Model> model;
  std::string why_unmapped;
  /// Each description file as a whole, by its path.
  std::map<std::string, std::shared_ptr<const Description>> descriptions;
  std::vector<Rank> ranks;  ///< Those that are there, in order. Never empty.
  Findings findings;        ///< Those made while opening.
  /// Those of its faults that leave a file unread, or a name with two meanings.
  std::vector<Fault> unreadable;

  const Rules& rules() const { return rules_of(layout); }
  bool has_entry(const std::string& name) const {
    return std::binary_search(entries.begin(), entries.end(), name);
  }
  /// The description's keys for a rank's tensor.
  std::vector<std::string> keys(const Rank& rank, const std::string& tensor) const;
  /// The label under the first of those keys, or "".
  std::string label(const Rank& rank, const std::string& tensor) const;
  /// What the files show of how a model was quantised.
  Recipe recipe(const Model& of, const Rank& rank) const;
};

/// Throws only if `path` holds no checkpoint at all; what else is wrong goes into `findings`.
std::shared_ptr<const Folder> open_folder(const Path& path);

}  // namespace linsparse::files::checkpoint
