// Turning parsed packets into a stream's bytes. See parse_packets.h for the first half.
#pragma once

#include "kernels/gather_table.h"
#include "kernels/generic/parse_packets.h"

namespace linsparse::kernels {
namespace {

constexpr auto kEndStep = static_cast<std::uint8_t>(step_of_slot(format::kEndSlot));

// A batch has two members: `parse` reads its packets, and `write` writes one packet's bytes, and
// perhaps some more, and returns their end, or null for a packet that needs the scalar decoder.

/// A position yields at most two bytes, so a packet is three shuffles from a table.
class LowSparseBatch {
 public:
  explicit LowSparseBatch(const CodedStream& stream) : table_(table_by_step(stream.slot_values)) {}

  void parse(const std::uint8_t* pieces) {
    // By step: the bytes yielded, less one, so that negative steps rightly look up 0.
    constexpr Segment kExtra = {0, 1, 0, 0, 0, 255, 255, 255, 0, 0, 255, 255, 255, 255, 255, 255};
    constexpr std::uint8_t kPowersOf3[] = {1, 3, 9, 27, 81};
    constexpr std::uint8_t kLowOnes = 1 + 3 + 9 + 27 + 81;
    constexpr std::uint8_t kHighOnes = 1 + 3;

    U8 values[8] = {};
    U8 summary[8] = {};
    U8 highest_step = {};
    parse_packets(
        pieces, table_, [&](int position, Row row) __attribute__((always_inline)) {
          const int group = position / kGroupDigits;
          const int place = position % kGroupDigits;
          const int half = place / GatherTable::kLowDigits;
          const int power = place % GatherTable::kLowDigits;
          U8& number = summary[2 * group + half];
          if (power == 0) number = half == 0 ? U8{} + kLowOnes : U8{} + kHighOnes;
          number += lookup16(kExtra * kPowersOf3[power], row.step);
          highest_step = max(highest_step, U8(row.step));
          values[place] = row.value;
          if (place == kGroupDigits - 1) store_by_packet(values, values_[group]);
        });
    // The invalid slot and the end mark have the two highest steps.
    summary[2 * kGroups] = summary[2 * kGroups + 1] = U8(highest_step >= kEndStep - 1);
    store_by_packet(summary, summaries_);
  }

  LINSPARSE_INLINE std::uint8_t* write(int packet, std::uint8_t* out) const {
    const Summary& summary = summaries_[packet];
    if (summary.is_special != 0) return nullptr;
    LINSPARSE_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      const std::uint8_t* const entry =
          reinterpret_cast<const std::uint8_t*>(&kGatherTable) + summary.entries[group] * 16L;
      store(out, gather8(values_[group][packet], load<Segment>(entry)));
      out += entry[GatherTable::kLengthByte];
    }
    return out;
  }

 private:
  static constexpr int kGroups = format::kPacketDigits / kGroupDigits;
  struct Summary {
    std::uint16_t entries[kGroups];
    std::uint16_t is_special;
  };

  Table48 table_;
  alignas(64) std::uint8_t values_[kGroups][kBatchPackets][8];
  Summary summaries_[kBatchPackets];
};

/// Runs are long here, so a packet is filled with the run value, and then each position's value is
/// stored at its place. A position that ends no code is overwritten by the next one that does.
class HighSparseBatch {
 public:
  explicit HighSparseBatch(const CodedStream& stream)
      : table_(table_by_step(stream.slot_values)), run_value_(U8{} + stream.slot_values[0]) {
    std::uint8_t counts[format::kSlots] = {1, 2, 3, 4, 1, format::kLongestRun};
    for (int slot = 6; slot < format::kSlots; ++slot) counts[slot] = 1;
    counts_ = table_by_step(counts);
  }

  void parse(const std::uint8_t* pieces) {
    U8 yielded = {};
    I8 has_mark = {};
    parse_packets(
        pieces, table_, [&](int position, Row row) __attribute__((always_inline)) {
          const I8 is_open = I8(yielded) < format::kMaxPacketYield;
          const U8 count =
              row.literal_step >= kFirstLiteralStep ? U8{} + 1 : lookup48(counts_, row.step);
          store(places_[position], yielded);
          store(values_[position], row.value);
          has_mark |= is_open & (U8(row.step) == kEndStep);
          yielded += count & U8(is_open);
        });
    store(lengths_, yielded | U8(has_mark));
  }

  LINSPARSE_INLINE std::uint8_t* write(int packet, std::uint8_t* out) const {
    const int lane = lane_of_packet(packet);
    if (lengths_[lane] > format::kMaxPacketYield) return nullptr;
    for (int i = 0; i < format::kMaxPacketYield; i += kVectorBytes) store(out + i, run_value_);
    LINSPARSE_UNROLL
    for (int position = 0; position < format::kPacketDigits; ++position) {
      out[places_[position][lane]] = values_[position][lane];
    }
    return out + lengths_[lane];
  }

 private:
  Table48 table_;
  Table48 counts_;
  U8 run_value_;
  std::uint8_t places_[format::kPacketDigits][kBatchPackets];
  std::uint8_t values_[format::kPacketDigits][kBatchPackets];
  std::uint8_t lengths_[kBatchPackets];
};

template <class Batch>
Progress decode_batches(const CodedStream& stream, std::uint8_t* const start) {
  // Batches start on stored pieces. The first one begins with the header's last 8 bytes.
  constexpr int kHeaderWords = format::kHeaderBytes / format::kPacketBytes;
  constexpr int kPieceWords = format::kStoredPiece / format::kPacketBytes;
  const int words = stream.stored_size / format::kPacketBytes;
  std::uint8_t* const end = start + stream.size;

  Batch batch(stream);
  std::uint8_t* out = start;
  for (int word = kHeaderWords; word < words;) {
    // The last batch steps back over packets already written rather than read past the stream.
    int first = min(word / kPieceWords * kPieceWords, words - kBatchPackets);
    if (first >= 0) {
      batch.parse(stream.stored + format::stored_offset(first * format::kPacketBytes));
    } else {
      first = 0;
      std::uint8_t padded[kBatchPieces][format::kStoredStride];
      for (int piece = 0; piece < kBatchPieces; ++piece) {
        const int source = min(piece, words / kPieceWords - 1) * format::kStoredStride;
        __builtin_memcpy(padded[piece], stream.stored + source, format::kStoredPiece);
      }
      batch.parse(padded[0]);
    }
    const int count = min(kBatchPackets, words - first);
    for (int packet = word - first; packet < count; ++packet) {
      std::uint8_t* const next = batch.write(packet, out);
      if (next == nullptr || next >= end) {
        return {first + packet - kHeaderWords, static_cast<int>(out - start)};
      }
      out = next;
    }
    word = first + count;
  }
  return {words - kHeaderWords, static_cast<int>(out - start)};
}

inline Progress decode_packets(const CodedStream& stream, std::uint8_t* out) {
  return stream.high_sparse ? decode_batches<HighSparseBatch>(stream, out)
                            : decode_batches<LowSparseBatch>(stream, out);
}

}  // namespace
}  // namespace linsparse::kernels
