// A checkpoint that is yet to be written.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/assembly.h"
#include "checkpoint/config.h"
#include "checkpoint/description.h"
#include "io/safetensors.h"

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

/// Paths are relative to the target.
struct Plan {
  std::map<std::string, OutputWeights> weights;
  std::map<std::string, Description> descriptions;
  std::optional<Config> config;  ///< None if the source's is copied.

  /// Adds `stem`.safetensors or, if one header cannot hold the tensors, several numbered files.
  void add_files(const std::string& stem, std::vector<OutputTensor> tensors,
                 const Metadata& metadata);
};

/// Throws, naming it, for a weight that the format cannot hold.
std::vector<PlannedTensor> header_of(const std::vector<OutputTensor>& tensors);

}  // namespace linsparse::files::checkpoint
