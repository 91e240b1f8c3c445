// A checkpoint, sharded or not, seen as one unsharded model.
#pragma once

#include "checkpoint/model/int8_layer.h"
#include "checkpoint/open/folder.h"

namespace linsparse::files::checkpoint {

/// Values that a checkpoint stores twice, and that must be equal. Padding is a replica of a tensor
/// without pieces, which is zero.
struct Replica {
  LazyTensor copy;
  LazyTensor original;
  Diagnostic if_different;
};

/// A tensor that lies in a slot which the runtime ignores or forbids.
struct Unwanted {
  const StoredTensor* stored;
  Slot slot;
};

/// Points into its folder. Tensors have the types that runtimes hold them in.
struct Unsharded {
  const Architecture* architecture = nullptr;  ///< The unknown one, under the identity map.
  std::map<TensorName, LazyTensor> tensors;
  std::set<TensorName> damaged;  ///< Left out of `tensors`, and named in a fault.
  std::vector<Replica> replicas;
  std::vector<Unwanted> unwanted;

  /// Null if there is none. For a tied head, the embedding.
  const LazyTensor* find(const TensorName& name) const;
  std::optional<Int8Layer> int8_layer(const std::string& module) const;
  /// Why a forward pass has no use for the tensor, given that the checks have passed; or "".
  std::string why_unused(const TensorName& name) const;
};

/// The slot of a tensor that stands for itself. With several ranks, its name in the unsharded
/// model starts with its rank.
Slot identity_slot(const Folder& folder, const Rank& rank, const StoredTensor& tensor);

/// Joins the ranks by the family's map or, if the folder has none, by the identity map. Missing,
/// extra and misshapen tensors become faults. No matrix is read.
Unsharded unshard(const Folder& folder, Findings& findings);

/// By the identity map, whatever the family.
Unsharded as_stored(const Folder& folder);

}  // namespace linsparse::files::checkpoint
