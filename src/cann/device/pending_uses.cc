#include "cann/device/pending_uses.h"

#include <algorithm>

namespace linsparse::cann {

PendingUses::Key PendingUses::key_of(const PendingUse& use) {
  return {use.extent, use.writes, reinterpret_cast<std::uintptr_t>(use.stream)};
}

void PendingUses::add(const PendingUse& use) {
  uses_.insert_or_assign(key_of(use), use);
  longest_ = std::max(longest_, use.extent.end() - use.extent.offset);
}

void PendingUses::remove(const PendingUse& use) {
  const auto found = uses_.find(key_of(use));
  if (found != uses_.end() && found->second.position == use.position) uses_.erase(found);
  if (uses_.empty()) longest_ = 0;
}

const PendingUse* PendingUses::find_race(const Extent& extent, bool writes, aclrtStream stream,
                                         const Positions& after) const {
  const Index end = extent.end();
  for (auto next = uses_.lower_bound({Extent{extent.offset - longest_}, false, 0});
       next != uses_.end() && next->second.extent.offset < end; ++next) {
    const PendingUse& use = next->second;
    if (use.stream == stream || !(writes || use.writes)) continue;
    const auto waited = after.find(use.stream);
    if (waited != after.end() && waited->second >= use.position) continue;
    if (overlap(extent, use.extent)) return &use;
  }
  return nullptr;
}

}  // namespace linsparse::cann
