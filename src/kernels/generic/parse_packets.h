// Parsing a batch of packets at once, one in each byte lane.
//
// Packets are independent, and every code is 1 to 4 digits of 3 bits. So the batch is transposed,
// and one state machine steps through digit 0 of every packet, then digit 1, up to digit 20,
// without a branch. A code yields its value at its last digit; one that the packet's end cuts off
// never gets there, which is the format's own rule.
//
// A step ORs the digit into the state. The result, the `step`, says all there is to know:
//
//     state            digits so far   step          meaning
//       0              none            0 … 4         slots 0–4
//                                      5, 6, 7       go to state −32, 8, −24
//       8              7               8, 9          slots 21, 22
//                                      10, 11        go to state −16, −8
//                                      12 … 15       a literal: go to state 7
//     −32, −24         5 or 6          −32 … −17     slots 5–20
//     −16, −8          7, then 2 or 3  −16 … −1      slots 23–38
//
// Every negative step ends a code, and `lookup16` gives 0 for it, which is the first state. Digits
// 6 and 7 trade places on the way in, so that step 7 starts a two-digit code. State 7 makes any
// digit that step, and so skips a literal's last two digits with no instruction of its own. That
// matters, because each step waits for the one before.
#pragma once

#include "kernels/generic/transpose.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

using format::kPacketDigits;

constexpr int kBatchPackets = kVectorBytes;

constexpr int kLowestStep = -32;
constexpr int kSteps = 48;
constexpr int kFirstLiteralStep = 12;

constexpr int step_of_slot(int slot) {
  if (slot < 5) return slot;
  if (slot == 21 || slot == 22) return slot - 21 + 8;
  const int step = slot < 21 ? slot - 5 - 32 : slot - 23 - 16;
  return (step & 7) < 6 ? step : step ^ 1;
}

/// As unsigned bytes, the highest two steps are this and the slot that low-sparse mode lacks.
constexpr auto kEndStep = static_cast<std::uint8_t>(step_of_slot(format::kEndSlot));

struct ByStep {
  std::uint8_t bytes[kSteps];
};

/// `of_slot(slot)` for each step. Steps that end no code get `otherwise`.
template <class OfSlot>
LINSPARSE_INLINE constexpr ByStep by_step(OfSlot of_slot, std::uint8_t otherwise) {
  ByStep table{};
  for (std::uint8_t& byte : table.bytes) byte = otherwise;
#pragma GCC unroll 39
  for (int slot = 0; slot < format::kSlots; ++slot) {
    table.bytes[step_of_slot(slot) - kLowestStep] = of_slot(slot);
  }
  return table;
}

template <const format::StreamMode& Mode>
LINSPARSE_INLINE std::uint8_t run_value(const CodedStream& stream) {
  return stream.header[Mode.value_positions[0]];
}

/// The value that each step yields. Those that yield none get the run value.
template <const format::StreamMode& Mode>
LINSPARSE_INLINE Table48 values_by_step(const CodedStream& stream) {
  const auto value = [&](int slot) { return stream.header[Mode.value_positions[slot]]; };
  return make_table48(by_step(value, run_value<Mode>(stream)).bytes);
}

/// The reverse of the transposition into lanes: 8 bytes for each packet, in the packets' order.
LINSPARSE_INLINE void store_by_packet(U8 (&rows)[8], void* out) {
  interleave<3>(rows);
  LINSPARSE_UNROLL
  for (int i = 0; i < 8; ++i) store(static_cast<char*>(out) + i * kVectorBytes, rows[i]);
}

/// Byte lanes shift as 16-bit lanes, so the result has stray bits that the caller masks.
LINSPARSE_INLINE U8 shift_right(U8 bytes, int bits) { return U8(U16(bytes) >> bits); }
LINSPARSE_INLINE U8 shift_left(U8 bytes, int bits) { return U8(U16(bytes) << bits); }

/// A digit as it is stored, which is with its highest bit first.
LINSPARSE_INLINE I8 stored_digit(const U8 (&bytes)[8], int position) {
  const int byte = position * format::kDigitBits / 8;
  const int bit = position * format::kDigitBits % 8;
  U8 digit = shift_right(bytes[byte], bit) & std::uint8_t(0xFF >> bit & 7);
  if (bit > 5) digit |= shift_left(bytes[byte + 1], 8 - bit) & std::uint8_t(0xFF << (8 - bit) & 7);
  return I8(digit);
}

/// Calls `use(position, step, value)` for each of the 21 digit positions of the batch at `pieces`.
/// A value is meaningful where a code ends. A literal ends with the step of one of slots 13–20.
/// Returns all ones for the packets that hold slot 37 or 38.
template <class Use>
LINSPARSE_INLINE U8 parse_packets(const std::uint8_t* pieces, const Table48& table, Use use) {
  U8 bytes[8];
  LINSPARSE_UNROLL
  for (int i = 0; i < 8; ++i) {
    bytes[i] = load_pieces(pieces + format::stored_offset(i * kVectorBytes));
  }
  interleave<4>(bytes);

  constexpr Segment kTradedDigits = {0, 4, 2, 7, 1, 5, 3, 6};
  constexpr Segment kNextState = {0, 0, 0,        0,       0, 256 - 32, 8, 256 - 24,
                                  0, 0, 256 - 16, 256 - 8, 7, 7,        7, 7};
  I8 steps[kPacketDigits];
  U8 state = {};
  U8 all_states = {};
  LINSPARSE_UNROLL
  for (int position = 0; position < kPacketDigits; ++position) {
    if (position + 1 < kPacketDigits) all_states = now(all_states | state);
    steps[position] = I8(state | lookup16(kTradedDigits, stored_digit(bytes, position)));
    state = lookup16(kNextState, steps[position]);
  }
  asm volatile("" : "+m"(steps));  // Or compilers mix in the work that follows, and spill more.

  const Table48 values = table;
  U8 highest_step = {};
  const auto finish = [&](int position, U8 value) __attribute__((always_inline)) {
    use(position, steps[position], value);
    highest_step = now(max(highest_step, U8(steps[position])));
  };
  // Most batches of real weights hold no literal, whose state alone is odd.
  if (bits_above(all_states & 1, 0) == 0) {
    LINSPARSE_UNROLL
    for (int position = 0; position < kPacketDigits; ++position) {
      finish(position, lookup48(values, steps[position]));
    }
    return U8(highest_step >= kEndStep);
  }
  asm("" : "+m"(bytes), "+m"(steps));  // Or they hoist what the branches have in common.
  constexpr Segment kDigits = {0, 4, 2, 6, 1, 5, 3, 7};
  U8 last_8_bits = {};
  LINSPARSE_UNROLL
  for (int position = 0; position < kPacketDigits; ++position) {
    const U8 digit = lookup16(kDigits, stored_digit(bytes, position));
    last_8_bits = (shift_left(last_8_bits, 3) & 0xF8) | digit;
    const I8 ends_literal = position < 3 ? I8{} : steps[position - 2] >= kFirstLiteralStep;
    finish(position, ends_literal ? last_8_bits : lookup48(values, steps[position]));
  }
  return U8(highest_step >= kEndStep);
}

}  // namespace
}  // namespace linsparse::kernels
