// A rank's quantised layers: finding them, and working out their shapes.
#pragma once

#include "checkpoint/checkpoint.h"

namespace linsparse::files::checkpoint {

inline constexpr Index kEntryBytes = 8;  ///< Of an index, for each block.

/// Fills `rank.layers`, and folds each layer's `index` and `info` into its weight.
void find_layers(Rank& rank, const Config& config, int tp, Faults& faults);

/// What `inspect` says of a layer.
struct LayerSummary {
  std::string name;
  int rank = 0;
  Dtype dtype = Dtype::int8;  ///< Of the dense weight.
  std::optional<Index> n;     ///< None if the files do not settle it.
  std::optional<Index> k;
  bool compressed = false;
  Index stored_bytes = 0;
  Index blocks = 0;
  Index raw_blocks = 0;
};

/// Reads the indexes, and no weight.
std::vector<LayerSummary> summarise_layers(const Rank& rank);
std::vector<LayerSummary> summarise_layers(const Checkpoint& checkpoint);

/// Why a weight that compresses to more than its dense size is no use.
std::string outgrown(Index size, Index dense_size);

/// Such as "int8 [16, 32]".
std::string describe(Dtype dtype, const Shape& shape);

}  // namespace linsparse::files::checkpoint
