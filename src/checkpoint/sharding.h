// Cutting a whole model into the ranks of a layout: the map, read forwards.
#pragma once

#include "checkpoint/whole.h"

namespace linsparse::files::checkpoint {

/// Fills `draft.ranks`, and tells `conversion` what is dropped and what is rounded. Throws if
/// something has no place in the layout, and the model would be another without it.
void shard(const Whole& whole, const Rules& rules, int tp, const Options& options, Draft& draft,
           Conversion& conversion);

}  // namespace linsparse::files::checkpoint
