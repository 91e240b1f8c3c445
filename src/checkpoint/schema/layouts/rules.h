// How one layout names and splits modules. map.cc applies these rules to an architecture.
#pragma once

#include <map>

#include "checkpoint/schema/layouts.h"
#include "checkpoint/schema/map.h"

namespace linsparse::files::checkpoint {

/// What a rank takes of one dimension: `count` entries from `first`, then zeros up to `padded`.
struct Range {
  Index first = 0;
  Index count = 0;
  Index padded = 0;
};

/// The slots of one module, or of several that are fused.
using Slots = std::map<Role, Slot>;

struct LayoutRules {
  const char* smoothed_suffix;
  std::string (*disk_name)(const Architecture& architecture, const std::string& module);
  /// Along which dimension the module is split,
  Parallel (*parallel)(const Sharding& sharding, const Module& module);
  /// and which of that dimension's `size` entries a rank takes.
  Range (*range)(const Sharding& sharding, int rank, const Module& module, Index size);
  /// Changes the slots that a module has by default, and returns any further ones.
  std::vector<Slot> (*adjust)(const Sharding& sharding, int rank, const Module& module,
                              Slots& slots);
  std::string (*why_unsplittable)(const Architecture& architecture, int tp);
};

extern const LayoutRules kUnshardedRules, kVllmRules, kMindieRules;
const LayoutRules& rules_of(Layout layout);

// For the layouts to share.

/// Range `number` of a dimension of `size` that is dealt out `length` entries at a time.
Range nth_range(Index size, Index length, Index number);
Range even_range(const Sharding& sharding, int rank, const Module& module, Index size);
Parallel as_the_family_says(const Sharding& sharding, const Module& module);
/// Moves a norm's slots to its smoothed name, and adds optional ones for its unsmoothed form.
void keep_both_norms(const Sharding& sharding, const Module& norm,
                     const std::string& unsmoothed_name, Slots& slots);

}  // namespace linsparse::files::checkpoint
