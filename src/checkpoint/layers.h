// A rank's quantised layers: finding them, and working out their shapes.
#pragma once

#include "checkpoint/folder.h"

namespace linsparse::files::checkpoint {

/// Fills `rank.layers`, and folds each layer's `index` and `info` into its weight.
void find_layers(Folder& folder, Rank& rank);

/// Without `info`, the blocks give k only roughly. The model, or else the config, picks the value.
void settle_shapes(Folder& folder, Rank& rank);

/// Reads the indexes, and no weight.
std::vector<LayerInfo> summarise_layers(const Rank& rank);

}  // namespace linsparse::files::checkpoint
