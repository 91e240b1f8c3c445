// What queued work will do to one block, so that a race is seen before it can happen.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>

#include "acl/acl.h"
#include "cann/device/extent.h"

namespace linsparse::cann {

/// For some streams, a number of tasks from the stream's start.
using Positions = std::map<aclrtStream, std::uint64_t>;

struct PendingUse {
  Extent extent;
  bool writes;
  aclrtStream stream;
  std::uint64_t position;  ///< The task's, counted from 1.
  std::string_view call;   ///< These two view the task.
  std::string_view tensor;
};

class PendingUses {
 public:
  void add(const PendingUse& use);
  void remove(const PendingUse& use);

  /// A use that races with reading or writing `extent`, or null. Uses on `stream`, and those up to
  /// the positions in `after`, are sure to come first.
  const PendingUse* find_race(const Extent& extent, bool writes, aclrtStream stream = nullptr,
                              const Positions& after = {}) const;

 private:
  using Key = std::tuple<Extent, bool, std::uintptr_t>;
  static Key key_of(const PendingUse& use);

  // Of equal uses on a stream only the latest is kept, so a long queue does not slow the search.
  std::map<Key, PendingUse> uses_;
  Index longest_ = 0;  // No use spans more bytes.
};

}  // namespace linsparse::cann
