// Multiplying a tile's outliers with dot-product instructions, on CPUs that can gather bytes.
//
// A group is a run of the tile's list: outliers of one panel, at most 4 from each row, in the order
// of their rows. Its mask has bit 4r + i set for the i-th outlier of row r. Spread out by that
// mask, the group is one more line of weights, each with a column of its own. The masks follow the
// list.
#pragma once

#include "kernels/multiplier.h"

namespace linsparse::kernels {

using GroupMask = std::uint64_t;

/// The kernel reads this many bytes from a group's start, however short the group is.
constexpr int kGroupBytes = 128;
constexpr int kMaxGroupOutliers = kGroupBytes / sizeof(Outlier);

/// What the kernel can prefetch in the time of one group.
constexpr int kGroupLookahead = 12 * kLineBytes;

struct GroupMultiplier {
  /// Adds the products of x with the tile's outliers to the sums.
  void (*multiply)(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead);
};

extern const GroupMultiplier kAvx512GroupMultiplier;

}  // namespace linsparse::kernels
