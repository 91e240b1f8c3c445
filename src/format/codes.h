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

constexpr int kMaxDictionary = 36;
using Dictionary = std::array<std::uint8_t, kMaxDictionary>;

/// What sets low-sparse and high-sparse streams apart.
struct StreamMode {
  std::uint8_t tag = 0;
  int dictionary_size = 0;
  /// A slot yields `counts[slot]` copies of the dictionary's entry `entries[slot]`. The invalid
  /// slot and the end mark yield none.
  std::uint8_t entries[kSlots] = {};
  std::uint8_t counts[kSlots] = {};
  std::uint8_t value_positions[kSlots] = {};  ///< The header byte that holds each slot's entry.

  /// The header byte that holds a dictionary entry.
  constexpr int header_position(int entry) const {
    const int before_checksum = dictionary_size - (kHeaderBytes - 6);
    return entry < before_checksum ? 2 + entry : 6 + entry - before_checksum;
  }
};

/// `runs` holds the length of each leading slot's run of the first entry, or 0 for no run. The
/// slots without one take the other entries in turn.
constexpr StreamMode make_mode(std::uint8_t tag, int dictionary_size,
                               std::array<std::uint8_t, kSlots> runs) {
  StreamMode mode{tag, dictionary_size};
  for (int slot = 0, entry = 1; entry < dictionary_size; ++slot) {
    mode.entries[slot] = static_cast<std::uint8_t>(runs[slot] == 0 ? entry++ : 0);
    mode.counts[slot] = runs[slot] == 0 ? 1 : runs[slot];
  }
  for (int slot = 0; slot < kSlots; ++slot) {
    mode.value_positions[slot] =
        static_cast<std::uint8_t>(mode.header_position(mode.entries[slot]));
  }
  return mode;
}

inline constexpr StreamMode kLowSparse = make_mode(0xA8, 36, {1, 2});
inline constexpr StreamMode kHighSparse = make_mode(0x88, 34, {1, 2, 3, 4, 0, kLongestRun});

/// The code for a run of exactly `length` copies of the first entry. It is empty if there is none.
constexpr Code run_code(const StreamMode& mode, int length) {
  for (int slot = 0; slot < kSlots; ++slot) {
    if (mode.entries[slot] == 0 && mode.counts[slot] == length) return slot_code(slot);
  }
  return {};
}

// The header's other bytes.
constexpr int kTagPosition = 0;
constexpr int kSizePosition = 1;
constexpr int kOddXorPosition = 4;
constexpr int kEvenXorPosition = 5;

/// The XORs of a stream's bytes at even and at odd positions.
struct Checksum {
  std::uint8_t even;
  std::uint8_t odd;
};

}  // namespace linsparse::format
