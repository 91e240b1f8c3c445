// The shuffles that turn 7 digit positions of a low-sparse packet into their bytes.
#pragma once

#include <cstdint>

namespace linsparse::kernels {

constexpr int kGroupDigits = 7;

/// Each digit position yields its value 0, 1 or 2 times. Those counts, read as base-3 numbers, pick
/// an entry: positions 0–4 give `low`, and positions 5 and 6 give `high`.
struct GatherTable {
  static constexpr int kLowDigits = 5;

  /// The position of each byte yielded.
  using Shuffle = std::uint8_t[16];

  /// At 256 · high + low.
  alignas(64) Shuffle shuffles[9 * 256];
};

extern const GatherTable kGatherTable;

}  // namespace linsparse::kernels
