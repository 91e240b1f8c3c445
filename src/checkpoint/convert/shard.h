// Filling each rank's slots from the unsharded model.
#pragma once

#include "checkpoint/convert/plan.h"

namespace linsparse::files::checkpoint {

using Ranks = std::vector<std::vector<OutputTensor>>;

/// Tells `changes` what is dropped and what is rounded. Throws if a tensor has no slot, and the
/// model would be another without it. `target` names the layout in messages.
Ranks shard(const Unsharded& model, const RankMap& map, int tp, const std::string& target,
            const Options& options, Conversion& changes);

}  // namespace linsparse::files::checkpoint
