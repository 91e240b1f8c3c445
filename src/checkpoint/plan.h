// A checkpoint that is yet to be written, and the writing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "checkpoint/assembly.h"
#include "linsparse/files/progress.h"

namespace linsparse::files::checkpoint {

struct OutputTensor {
  std::string name;
  Assembly values;
  bool compress = false;  ///< Also adds the layer's `index` and `info`.
};

struct OutputWeights {
  Metadata metadata;
  std::vector<OutputTensor> tensors;
};

/// Paths are relative to the two folders.
struct Plan {
  std::map<std::string, OutputWeights> weights;
  std::map<std::string, std::string> texts;
  std::vector<std::string> copies;
};

struct Written {
  Index layers = 0;  ///< Those that were compressed, counted on each rank.
  Index dense_bytes = 0;
  Index compressed_bytes = 0;
};

/// `target` appears whole or not at all.
Written write_plan(const Plan& plan, const Path& source, const Path& target, const Options& options,
                   const Progress& progress);

}  // namespace linsparse::files::checkpoint
