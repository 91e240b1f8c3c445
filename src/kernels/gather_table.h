// The shuffles that turn 7 digit positions of a low-sparse packet into their bytes.
#pragma once

#include <cstdint>

namespace linsparse::kernels {

constexpr int kGroupDigits = 7;

/// Each digit position yields its value 0, 1 or 2 times. Those counts, read as base-3 numbers, pick
/// a shuffle: positions 0–4 give `high`, and positions 5 and 6 give `low`.
struct GatherTable {
  static constexpr int kHighDigits = 5;

  /// From 256 · high + 16 · low on, the position of each byte yielded.
  alignas(64) std::uint8_t shuffles[243 * 256];
};

extern const GatherTable kGatherTable;

}  // namespace linsparse::kernels
