// An open checkpoint: every header read, every file mapped, and no weight touched.
#pragma once

#include <algorithm>

#include "checkpoint/open/model_type.h"
#include "checkpoint/schema/layouts.h"
#include "checkpoint/schema/map.h"

namespace linsparse::files::checkpoint {

/// Never changes once it is open.
struct Folder {
  Path path;
  std::vector<std::string> entries;  ///< The names at its top, sorted.
  Layout layout;
  int tp;
  QuantType type;
  std::optional<ForeignType> foreign;
  Json config;  ///< As it is written; null if there is none.
  Architecture architecture;
  Contents contents;
  /// Why the family's map does not apply, or "". Each tensor then stands for itself.
  std::string why_no_family_map;
  std::vector<Rank> ranks;  ///< Those that are there, in order. Never empty.
  Findings findings;        ///< Those made while opening.

  bool has_family_map() const { return why_no_family_map.empty(); }
  Sharding sharding() const { return {layout, architecture, contents, tp}; }
  /// Such as "W8A8SC" or "W8A8_DYNAMIC".
  std::string type_name() const;
  bool has_entry(const std::string& name) const {
    return std::binary_search(entries.begin(), entries.end(), name);
  }
  /// The faults that leave a file unread, or a name with two meanings.
  std::vector<Diagnostic> unreadable() const;
};

/// Throws only if `path` holds no checkpoint at all. What else is wrong goes into `findings`.
Folder open_folder(const Path& path);

/// None if the family is unknown, or cannot be split so. Otherwise the layout's names and shapes
/// hold, even in a folder that is not mapped.
std::vector<Slot> family_slots(const Sharding& sharding, int rank);

}  // namespace linsparse::files::checkpoint
