// Sorting a tile's outliers into the groups that kernels/outlier_groups.h describes.
#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace linsparse::engine {

/// Reorders the list within each panel, and fills `masks` with one mask for each group.
void group_outliers(kernels::Outlier* list, int count, std::vector<kernels::GroupMask>& masks);

/// Whether groups take less time than the other ways to multiply outliers. Those cost little more
/// for several rows of x than for one, while a group costs up to four outliers' time for each row.
inline bool groups_pay(const kernels::Tile& tile, int rows) {
  return tile.group_count > 0 && tile.group_count * (4 * rows - 2) <= tile.outlier_count;
}

}  // namespace linsparse::engine
