// Sorting a tile's outliers into the groups that kernels/outlier_groups.h describes.
#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace linsparse::engine {

/// Reorders the list within each panel, and fills `masks` with one mask for each group.
void group_outliers(kernels::Outlier* list, int count, std::vector<kernels::GroupMask>& masks);

/// Whether groups take less time than the other ways to multiply outliers. A group costs about as
/// much for each row of x, and once more to unpack, as an outlier costs there for all rows.
inline bool groups_pay(const kernels::Tile& tile, int rows) {
  return tile.group_count > 0 && tile.group_count * (rows + 1) <= tile.outlier_count;
}

}  // namespace linsparse::engine
