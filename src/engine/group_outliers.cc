#include "engine/group_outliers.h"

#include <algorithm>

namespace linsparse::engine {

using kernels::kPanelRows;
using kernels::kQuad;
using kernels::kWidePanelBytes;
using kernels::Outlier;

void group_outliers(Outlier* list, int count, std::vector<kernels::GroupMask>& masks) {
  masks.clear();
  for (const Outlier* const end = list + count; list < end;) {
    Outlier by_row[kPanelRows][format::kBlockCols];
    int sizes[kPanelRows] = {};
    const int panel = list->position / kWidePanelBytes;
    const Outlier* panel_end = list;
    for (; panel_end < end && panel_end->position / kWidePanelBytes == panel; ++panel_end) {
      const int row = panel_end->position / kQuad % kPanelRows;
      by_row[row][sizes[row]++] = *panel_end;
    }
    while (list < panel_end) {
      kernels::GroupMask mask = 0;
      int room = kernels::kMaxGroupOutliers;
      for (int row = 0; row < kPanelRows; ++row) {
        const int taken = std::min({kQuad, sizes[row], room});
        sizes[row] -= taken;
        room -= taken;
        list = std::copy_n(by_row[row] + sizes[row], taken, list);
        mask |= ((kernels::GroupMask{1} << taken) - 1) << row * kQuad;
      }
      masks.push_back(mask);
    }
  }
}

}  // namespace linsparse::engine
