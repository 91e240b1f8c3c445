// Writing a checkpoint in another form. The source never changes, and the target, which must be new
// or an empty folder, appears whole or not at all.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/plan.h"

namespace linsparse::files::checkpoint {

struct Conversion {
  Written written;
  std::vector<std::string> dropped_tensors;
  std::vector<std::string> left_out_files;
};

/// Keeps layout, ranks and tensor names, and makes every compressed weight dense.
Conversion decompress_checkpoint(const Checkpoint& source, const Path& target,
                                 const Options& options = {}, const Progress& progress = {});

/// From unsharded W8A8S or W16A16S to msModelSlim's own export.
Conversion compress_for_modelslim(const Checkpoint& source, const Path& target,
                                  const Options& options = {}, const Progress& progress = {});

/// From W8A8S or W8A8SC, unsharded or in the vllm-ascend layout, to that layout for `tp` ranks.
Conversion compress_for_vllm(const Checkpoint& source, const Path& target, int tp,
                             const Options& options = {}, const Progress& progress = {});

}  // namespace linsparse::files::checkpoint
