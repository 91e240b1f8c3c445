// The codes of a packet, and what their slots mean in each mode (docs/format.md, "Coded streams").
#pragma once

#include <array>
#include <cstdint>

#include "format/constants.h"

namespace linsparse::format {

/// A code as it lies in a packet, first bit lowest.
struct Code {
  std::uint16_t bits;
  std::uint16_t length;
};

constexpr int kLongestCode = 12;

/// `number` is the code as the format's tables write it, first bit highest.
constexpr Code make_code(int number, int length) {
  Code code{0, static_cast<std::uint16_t>(length)};
  for (int bit = 0; bit < length; ++bit) code.bits |= (number >> bit & 1) << (length - 1 - bit);
  return code;
}

constexpr Code slot_code(int slot) {
  if (slot < 5) return make_code(slot, 3);
  if (slot < 23) return make_code(0b101000 + slot - 5, 6);
  return make_code(0b111010000 + slot - 23, 9);
}

constexpr Code literal_code(int byte) { return make_code(0b1111 << 8 | byte, kLongestCode); }

constexpr Code kEndMark = slot_code(kEndSlot);

/// A slot yields `count` copies of a dictionary entry. The invalid slot and the end mark yield
/// none.
struct Slot {
  std::uint8_t entry = 0;
  std::uint8_t count = 0;
};

constexpr int kMaxDictionary = 36;
using Dictionary = std::array<std::uint8_t, kMaxDictionary>;

/// What sets low-sparse and high-sparse streams apart.
struct StreamMode {
  std::uint8_t tag = 0;
  int dictionary_size = 0;
  std::array<Slot, kSlots> slots{};

  /// The header byte that holds a dictionary entry.
  constexpr int header_position(int entry) const {
    const int before_checksum = dictionary_size - (kHeaderBytes - 6);
    return entry < before_checksum ? 2 + entry : 6 + entry - before_checksum;
  }
};

inline constexpr StreamMode kLowSparse = [] {
  StreamMode mode{0xA8, 36, {{{0, 1}, {0, 2}}}};
  for (int slot = 2; slot <= 36; ++slot) mode.slots[slot] = {std::uint8_t(slot - 1), 1};
  return mode;
}();

inline constexpr StreamMode kHighSparse = [] {
  StreamMode mode{0x88, 34, {{{0, 1}, {0, 2}, {0, 3}, {0, 4}, {1, 1}, {0, kLongestRun}}}};
  for (int slot = 6; slot <= 37; ++slot) mode.slots[slot] = {std::uint8_t(slot - 4), 1};
  return mode;
}();

// The header's other bytes.
constexpr int kTagPosition = 0;
constexpr int kSizePosition = 1;
constexpr int kOddXorPosition = 4;
constexpr int kEvenXorPosition = 5;

}  // namespace linsparse::format
