// Parsing a batch of packets at once, one in each byte lane.
//
// Packets are independent, and every code is 1 to 4 digits of 3 bits. So the batch is transposed,
// and one state machine steps through digit 0 of every packet, then digit 1, up to digit 20,
// without a branch. A code yields its value at its last digit; one that the packet's end cuts off
// never gets there, which is the format's own rule.
//
// A step adds the digit to the state. The sum, the `step`, says all there is to know:
//
//     state            digits so far   step          meaning
//       0              none            0 … 4         slots 0–4
//                                      5, 6, 7       go to state −32, −24, 8
//       8              7               8, 9          slots 21, 22
//                                      10, 11        go to state −16, −8
//                                      12 … 15       a literal, with two digits to come
//     −32, −24         5 or 6          −32 … −17     slots 5–20
//     −16, −8          7, then 2 or 3  −16 … −1      slots 23–38
//
// Every negative step ends a code, and `lookup16` gives 0 for it, which is the first state. To skip
// a literal's last two digits, its third is read as a 5: the start of a two-digit code.
#pragma once

#include "kernels/generic/transpose.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kBatchPackets = kVectorBytes;

constexpr int kLowestStep = -32;
constexpr int kSteps = 48;

constexpr int step_of_slot(int slot) {
  if (slot < 5) return slot;
  if (slot < 21) return slot - 5 - 32;
  if (slot < 23) return slot - 21 + 8;
  return slot - 23 - 16;
}

/// As unsigned bytes, these two steps are the highest. The first is invalid in low-sparse mode.
constexpr auto kInvalidStep = static_cast<std::uint8_t>(step_of_slot(format::kEndSlot - 1));
constexpr auto kEndStep = static_cast<std::uint8_t>(step_of_slot(format::kEndSlot));

/// A byte for each step, from one for each slot. Steps that end no code get 0.
LINSPARSE_INLINE Table48 table_by_step(const std::uint8_t* by_slot) {
  std::uint8_t by_step[kSteps] = {};
  LINSPARSE_UNROLL
  for (int slot = 0; slot < format::kSlots; ++slot) {
    by_step[step_of_slot(slot) - kLowestStep] = by_slot[slot];
  }
  return make_table48(by_step);
}

/// The byte lane in which `parse_packets` puts a packet of the batch.
constexpr int lane_of_packet(int packet) {
  return packet / 2 % kSegments * kSegmentBytes + packet / (2 * kSegments) * 2 + packet % 2;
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

LINSPARSE_INLINE U8 digit_at(const U8 (&bytes)[8], int position) {
  const int byte = position * format::kDigitBits / 8;
  const int bit = position * format::kDigitBits % 8;
  U8 stored = shift_right(bytes[byte], bit) & std::uint8_t(0xFF >> bit & 7);
  if (bit > 5) stored |= shift_left(bytes[byte + 1], 8 - bit) & std::uint8_t(0xFF << (8 - bit) & 7);
  // A digit's first bit is its highest.
  return lookup16(Segment{0, 4, 2, 6, 1, 5, 3, 7}, I8(stored));
}

/// Negative for the steps that begin a literal. A sign is what AVX2's blend reads for free.
LINSPARSE_INLINE I8 literal_sign(I8 step) { return I8(U8(step) + (128 - 12)); }

/// What one digit position means in every packet.
struct Row {
  I8 step;
  I8 literal_sign;  ///< Negative where a literal ends.
  U8 value;         ///< Meaningful where a code ends.
};

/// Calls `use(position, row)` for each of the 21 digit positions of the batch at `pieces`.
template <class Use>
LINSPARSE_INLINE void parse_packets(const std::uint8_t* pieces, const Table48& values, Use use) {
  U8 bytes[8];
  LINSPARSE_UNROLL
  for (int i = 0; i < 8; ++i) {
    bytes[i] = load_pieces(pieces + format::stored_offset(i * kVectorBytes));
  }
  interleave<4>(bytes);

  constexpr Segment kNextState = {0, 0, 0, 0, 0, 256 - 32, 256 - 24, 8, 0, 0, 256 - 16, 256 - 8};
  U8 state = {};
  U8 last_8_bits = {};
  I8 literal_signs[2] = {};  // Of one and two digits ago.
  LINSPARSE_UNROLL
  for (int position = 0; position < format::kPacketDigits; ++position) {
    const U8 digit = digit_at(bytes, position);
    last_8_bits = (shift_left(last_8_bits, 3) & 0xF8) | digit;
    const I8 step = I8(select_by_sign(literal_signs[0], U8{} + 5, state + digit));
    const U8 value = select_by_sign(literal_signs[1], last_8_bits, lookup48(values, step));
    use(position, Row{step, literal_signs[1], value});
    state = lookup16(kNextState, step);
    literal_signs[1] = literal_signs[0];
    literal_signs[0] = literal_sign(step);
  }
}

}  // namespace
}  // namespace linsparse::kernels
