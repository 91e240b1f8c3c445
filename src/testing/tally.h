// What one worker of `compare` has seen. Merging tallies in any order gives the same result.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "linsparse/compare.h"

namespace linsparse::testing {

inline constexpr std::size_t kListed = 5;

inline bool is_earlier(const Mismatch& a, const Mismatch& b) {
  return std::tie(a.row, a.col) < std::tie(b.row, b.col);
}

inline bool is_worse(const Mismatch& a, const Mismatch& b) {
  return a.steps != b.steps ? a.steps > b.steps : is_earlier(a, b);
}

/// The few mismatches that come first in some order, whatever order they are offered in.
template <bool (*Precedes)(const Mismatch&, const Mismatch&)>
struct Shortlist {
  std::vector<Mismatch> entries;

  bool admits(const Mismatch& mismatch) const {
    return entries.size() < kListed || Precedes(mismatch, entries.back());
  }
  void offer(const Mismatch& mismatch) {
    if (!admits(mismatch)) return;
    entries.insert(std::upper_bound(entries.begin(), entries.end(), mismatch, Precedes), mismatch);
    if (entries.size() > kListed) entries.pop_back();
  }
};

struct Tally {
  std::array<Index, kStepRanges.size()> at_least{};
  Shortlist<is_earlier> first;
  Shortlist<is_worse> worst;
  std::vector<Index> cells;  ///< Mismatches in each cell of the map; empty until there is one.

  void merge(const Tally& other) {
    for (std::size_t i = 0; i < at_least.size(); ++i) at_least[i] += other.at_least[i];
    for (const Mismatch& mismatch : other.first.entries) first.offer(mismatch);
    for (const Mismatch& mismatch : other.worst.entries) worst.offer(mismatch);
    cells.resize(std::max(cells.size(), other.cells.size()));
    for (std::size_t i = 0; i < other.cells.size(); ++i) cells[i] += other.cells[i];
  }
};

}  // namespace linsparse::testing
