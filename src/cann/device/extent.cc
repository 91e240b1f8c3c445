#include "cann/device/extent.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace linsparse::cann {
namespace {

/// Where each run starts, in ascending order.
std::vector<Index> run_starts(const Extent& extent) {
  const auto& [inner, outer] = extent.axes;
  std::vector<Index> starts;
  for (Index i = 0; i < outer.count; ++i) {
    for (Index j = 0; j < inner.count; ++j) {
      starts.push_back(extent.offset + i * outer.stride + j * inner.stride);
    }
  }
  std::sort(starts.begin(), starts.end());
  return starts;
}

}  // namespace

Extent Extent::strided(Index offset, Index element_size, Axis rows, Axis cols) {
  Extent extent{offset, element_size, {cols, rows}};
  if (rows.stride < cols.stride) extent.axes = {rows, cols};
  for (Axis& axis : extent.axes) {
    if (axis.count != 1 && axis.stride != extent.length) continue;
    extent.length *= axis.count;  // Its runs touch, and so are one.
    axis = {};
  }
  return extent;
}

Index Extent::end() const {
  Index last_start = offset;
  for (const Axis& axis : axes) last_start += (axis.count - 1) * axis.stride;
  return last_start + length;
}

bool Extent::overlaps_itself() const {
  Index span = length;
  bool nested = true;
  for (const Axis& axis : axes) {
    nested = nested && (axis.count == 1 || axis.stride >= span);
    span += (axis.count - 1) * axis.stride;
  }
  if (nested) return false;
  if (axes[0].count * axes[1].count > span / length) return true;
  const std::vector<Index> starts = run_starts(*this);
  const auto too_close = [&](Index first, Index next) { return next - first < length; };
  return std::adjacent_find(starts.begin(), starts.end(), too_close) != starts.end();
}

bool overlap(const Extent& a, const Extent& b) {
  if (a.end() <= b.offset || b.end() <= a.offset) return false;
  if (a.is_dense() && b.is_dense()) return true;
  const std::vector<Index> a_starts = run_starts(a);
  const std::vector<Index> b_starts = run_starts(b);
  return std::any_of(a_starts.begin(), a_starts.end(), [&](Index start) {
    const auto next = std::upper_bound(b_starts.begin(), b_starts.end(), start - b.length);
    return next != b_starts.end() && *next < start + a.length;
  });
}

bool operator<(const Extent& a, const Extent& b) {
  const auto fields = [](const Extent& extent) {
    const auto& [inner, outer] = extent.axes;
    return std::tie(extent.offset, extent.length, inner.count, inner.stride, outer.count,
                    outer.stride);
  };
  return fields(a) < fields(b);
}

}  // namespace linsparse::cann
