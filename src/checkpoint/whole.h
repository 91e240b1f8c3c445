// A checkpoint, sharded or not, seen as one whole model: the map, read backwards.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/folder.h"

namespace linsparse::files::checkpoint {

/// Values that the layout stores twice. Padding repeats an assembly without slices.
struct Repeat {
  Assembly copy;
  Assembly original;
  Fault fault;  ///< If they differ.
};

/// It points into its folder.
struct Whole {
  const Model* model = nullptr;  ///< Null if these are only one rank's tensors, as stored.
  std::map<std::string, Assembly> tensors;
  std::set<std::string> damaged;  ///< Left out of `tensors`, and blamed in a fault.
  std::vector<Repeat> repeats;

  /// Null if there is none. For a tied head, the embedding.
  const Assembly* find(const std::string& name) const;
  /// Whether the layer has an int8 weight and all its scales.
  bool is_int8(const std::string& layer) const;
  /// Whether a forward pass has no use for the tensor, whatever its values.
  bool is_unused(const std::string& name) const;
};

/// For a folder with a model. Missing, extra and misshapen tensors become faults. Reads no matrix.
Whole locate(const Folder& folder, Findings& findings);

/// That one or, without a model, one for each rank.
std::vector<Whole> wholes_of(const Folder& folder, Findings& findings);

/// A rank's tensors whose names start with `prefix`, in the types that runtimes give them.
Whole as_stored(const Rank& rank, const std::string& prefix = "");

/// The fault of another rank's copy of `original` that is no copy.
Fault ranks_differ(const StoredTensor& copy, const StoredTensor& original);

}  // namespace linsparse::files::checkpoint
