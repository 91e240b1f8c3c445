// A rank's quantised layers: finding them, and working out the shapes of compressed ones.
#pragma once

#include "checkpoint/open/rank.h"
#include "checkpoint/schema/map.h"

namespace linsparse::files::checkpoint {

/// The rank with its `layers` listed, and each compressed weight joined with its `index` and
/// `info`. With `has_foreign_layers`, a dense int8 weight counts only if its label is one of ours.
Rank with_layers(Rank rank, bool has_foreign_layers, Findings& findings);

/// Without `info`, the blocks give k only roughly. The rank's slots, if it has any, pick the value.
Rank with_exact_shapes(Rank rank, const RankMap& map, Findings& findings);

/// Reads the indexes, and no weight.
std::vector<LayerInfo> summarise_layers(const Rank& rank);

}  // namespace linsparse::files::checkpoint
