// A checkpoint that is yet to be written, and the writing of its weights.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/assembly.h"
#include "checkpoint/config.h"
#include "checkpoint/description.h"
#include "checkpoint/meter.h"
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

/// Takes each weight once it is compressed, and its size: one at a time, on any thread.
using OnCompressed = std::function<void(const OutputTensor& tensor, Index size)>;

/// Throws for a block that does not decode, and for a float that is not finite.
void write_weights(const OutputWeights& weights, const Path& path, Permissions most,
                   const Options& options, Meter& meter, const OnCompressed& on_compressed);

}  // namespace linsparse::files::checkpoint
