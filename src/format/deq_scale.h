// The layout of a deqScale word (docs/numerics.md).
#pragma once

#include <cstdint>

namespace linsparse::format {

constexpr int kShiftPosition = 32;
constexpr int kMcbPosition = 36;
constexpr int kFlagsPosition = 37;
constexpr int kReservedPosition = 48;
constexpr int kMaxShift = 16;
constexpr int kMcbGroup = 16;  // Columns that must agree on the MCB bit.

/// 1 … 16 if the MCB bit is set, otherwise 0.
constexpr int shift_of(std::uint64_t word) {
  return static_cast<int>((word >> kMcbPosition & 1) * ((word >> kShiftPosition & 0xF) + 1));
}

}  // namespace linsparse::format
