// A checkpoint that is yet to be written. Planning reads a matrix only to show that something
// may be dropped.
#pragma once

#include "checkpoint/verify/checks.h"
#include "io/formats/safetensors.h"

namespace linsparse::files::checkpoint {

struct OutputTensor {
  TensorName name;
  LazyTensor values;
  bool compress = false;  ///< Also adds the layer's `index` and `info`.
};

struct OutputWeights {
  Metadata metadata;
  std::vector<OutputTensor> tensors;
};

/// Paths are relative to the target.
struct Plan {
  Layout layout = Layout::huggingface;
  std::map<std::string, OutputWeights> weights = {};
  std::map<std::string, Description> descriptions = {};
  Json config = {};         ///< Null if the source's file is copied.
  Conversion changes = {};  ///< What is dropped, rounded or otherwise worth a note.
};

/// Through the family's map, into any layout and TP. Throws if the layout's runtime cannot run the
/// model, or has no place for something that matters.
Plan plan_by_family(const Examination& source, Layout layout, int tp, const Options& options);

/// Through the identity map, so for any family: compresses a dense, unsharded checkpoint, or
/// decompresses any. All other tensors keep their names and their bytes.
Plan plan_by_identity(const Folder& source, const Options& options);

/// Throws, naming it, for a weight that the format cannot hold.
std::vector<PlannedTensor> header_of(const std::vector<OutputTensor>& tensors);

}  // namespace linsparse::files::checkpoint
