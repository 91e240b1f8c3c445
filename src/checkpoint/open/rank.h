// One rank's description and tensors, from the headers of its files.
#pragma once

#include <memory>

#include "checkpoint/open/listing.h"
#include "checkpoint/open/stored_tensor.h"
#include "checkpoint/schema/description.h"
#include "linsparse/files/safetensors.h"

namespace linsparse::files::checkpoint {

/// Paths are relative to the checkpoint's folder.
struct Rank {
  int number = 0;
  std::string location;                   ///< The file under which a missing tensor is reported.
  std::map<std::string, Metadata> files;  ///< Those that could be read.
  /// False if a file of this rank could not be read. Missing tensors are then not reported again.
  bool all_read = true;

  std::string description_file;  ///< Empty if there is none. Ranks may share one.
  std::vector<std::string> unused_descriptions;
  std::shared_ptr<const Description> whole_description;  ///< Null if that file was not read.
  std::shared_ptr<const Description> description;        ///< This rank's part of it.

  std::map<TensorName, StoredTensor> tensors;
  /// The `weight`, `index` and `info` of each compressed layer, as they are stored. `tensors` has
  /// one weight in place of the three.
  std::map<TensorName, StoredTensor> compressed_parts;
  /// The int8, W16A16S and compressed weights, with "layers.2" before "layers.10".
  std::vector<TensorName> layers;

  const StoredTensor* find(const TensorName& name) const {
    const auto entry = tensors.find(name);
    return entry == tensors.end() ? nullptr : &entry->second;
  }
  QuantType label(const TensorName& name) const {
    return description != nullptr ? description->label(name) : QuantType::unlabelled;
  }
};

/// In order, and with no `layers` yet.
std::vector<Rank> read_ranks(const Listing& listing, Findings& findings);

/// config.json, or null if it is missing or cannot be read.
Json read_config(const Listing& listing, Findings& findings);

}  // namespace linsparse::files::checkpoint
