// A checkpoint, sharded or not, seen as one whole model, from which any rank of any TP can be cut.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/model.h"

namespace linsparse::files::checkpoint {

/// A slot, and where the checkpoint holds each of its parts. A slice's `first` counts in the part.
struct LocatedSlot {
  Slot slot;
  std::vector<std::vector<Slice>> parts;

  Assembly cut(int rank, int tp) const;
};

struct WholeModel {
  std::vector<LocatedSlot> slots;
  /// Tensors that vLLM has no place for, and whose loss does not change the model.
  std::vector<std::string> dropped;
};

/// For a checkpoint that is unsharded or in the vllm-ascend layout, and whose config passes
/// `check_shardable`. Every missing, extra or misshapen tensor is a fault, as are copies that
/// disagree. The result points into `checkpoint`, and can be cut only if there was no fault.
WholeModel locate_model(const Checkpoint& checkpoint, const Options& options, Faults& faults);

/// What is wrong with another rank's copy of `original` that is no copy.
std::string ranks_differ(const StoredTensor& original);

}  // namespace linsparse::files::checkpoint
