// Turning parsed packets into a stream's bytes. See parse_packets.h for the first half.
#pragma once

#include "kernels/gather_table.h"
#include "kernels/generic/parse_packets.h"
#include "kernels/generic/prefetch.h"

namespace linsparse::kernels {
namespace {

constexpr auto kEndStep = static_cast<std::uint8_t>(step_of_slot(format::kEndSlot));

// A batch has three members. `parse` reads its packets. `layout` tells where one packet's bytes go.
// `write` writes them, and perhaps some more, and returns their end, or null for a packet that
// needs the scalar decoder.
//
// Layouts are read a packet ahead. Many virtual machines run with speculative store bypass
// disabled, where a load waits for the address of every earlier store; those addresses must not
// wait for loads.

/// A position yields at most two bytes, so a packet is three shuffles from a table.
class LowSparseBatch {
 public:
  static constexpr int kGroups = format::kPacketDigits / kGroupDigits;
  struct Layout {
    std::size_t lengths[kGroups];
  };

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
    U8 length = {};
    parse_packets(
        pieces, table_, [&](int position, Row row) __attribute__((always_inline)) {
          const int group = position / kGroupDigits;
          const int place = position % kGroupDigits;
          const int half = place / GatherTable::kLowDigits;
          const int power = place % GatherTable::kLowDigits;
          U8& number = summary[2 * group + half];
          if (power == 0) number = half == 0 ? U8{} + kLowOnes : U8{} + kHighOnes;
          number += lookup16(kExtra * kPowersOf3[power], row.step);
          if (place == 0) length = U8{} + kGroupDigits;
          length += lookup16(kExtra, row.step);
          highest_step = max(highest_step, U8(row.step));
          values[place] = row.value;
          if (place == kGroupDigits - 1) {
            values[kGroupDigits] = length;
            store_by_packet(values, values_[group]);
          }
        });
    // The invalid slot and the end mark have the two highest steps.
    summary[2 * kGroups] = summary[2 * kGroups + 1] = U8(highest_step >= kEndStep - 1);
    store_by_packet(summary, summaries_);
  }

  LINSPARSE_INLINE Layout layout(std::size_t packet) const {
    return {{values_[0][packet][kGroupDigits], values_[1][packet][kGroupDigits],
             values_[2][packet][kGroupDigits]}};
  }

  LINSPARSE_INLINE std::uint8_t* write(std::size_t packet, const Layout& layout,
                                       std::uint8_t* out) const {
    const Summary& summary = summaries_[packet];
    if (summary.is_special != 0) return nullptr;
    LINSPARSE_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      const std::uint8_t* const entry =
          reinterpret_cast<const std::uint8_t*>(&kGatherTable) + summary.entries[group] * 16L;
      store(out, gather8(values_[group][packet], load<Segment>(entry)));
      out += layout.lengths[group];
    }
    return out;
  }

 private:
  struct Summary {
    std::uint16_t entries[kGroups];
    std::uint16_t is_special;
  };

  Table48 table_;
  alignas(64)
      std::uint8_t values_[kGroups][kBatchPackets][8];  // 7 values, then how many bytes they yield.
  Summary summaries_[kBatchPackets];
};

/// Runs are long here, so a packet is filled with the run value, and then each position's value is
/// stored at its place. A position that ends no code is overwritten by the next one that does.
class HighSparseBatch {
 public:
  struct Layout {
    std::uint64_t places[3];  // A byte for each position, and the packet's length in the last byte.
  };

  explicit HighSparseBatch(const CodedStream& stream)
      : table_(table_by_step(stream.slot_values)), run_value_(U8{} + stream.slot_values[0]) {
    std::uint8_t counts[format::kSlots] = {1, 2, 3, 4, 1, format::kLongestRun};
    for (int slot = 6; slot < format::kSlots; ++slot) counts[slot] = 1;
    counts_ = table_by_step(counts);
  }

  void parse(const std::uint8_t* pieces) {
    U8 places[8] = {};
    U8 values[8] = {};
    U8 yielded = {};
    I8 has_mark = {};
    parse_packets(
        pieces, table_, [&](int position, Row row) __attribute__((always_inline)) {
          places[position % 8] = yielded;
          values[position % 8] = row.value;
          const I8 is_open = I8(yielded) < format::kMaxPacketYield;
          const U8 count = row.literal_sign < 0 ? U8{} + 1 : lookup48(counts_, row.step);
          has_mark |= is_open & (U8(row.step) == kEndStep);
          yielded += count & U8(is_open);
          const bool is_last = position == format::kPacketDigits - 1;
          if (is_last) places[7] = yielded | U8(has_mark);
          if (is_last || position % 8 == 7) {
            store_by_packet(places, places_[position / 8]);
            store_by_packet(values, values_[position / 8]);
          }
        });
  }

  LINSPARSE_INLINE Layout layout(std::size_t packet) const {
    return {{places_[0][packet], places_[1][packet], places_[2][packet]}};
  }

  LINSPARSE_INLINE std::uint8_t* write(std::size_t packet, const Layout& layout,
                                       std::uint8_t* out) const {
    const std::size_t length = layout.places[2] >> 56;
    if (length > format::kMaxPacketYield) return nullptr;
    for (int i = 0; i < format::kMaxPacketYield; i += kVectorBytes) store(out + i, run_value_);
    LINSPARSE_UNROLL
    for (int position = 0; position < format::kPacketDigits; ++position) {
      out[layout.places[position / 8] >> position % 8 * 8 & 0xFF] =
          values_[position / 8][packet][position % 8];
    }
    return out + length;
  }

 private:
  Table48 table_;
  Table48 counts_;
  U8 run_value_;
  alignas(64) std::uint64_t places_[3][kBatchPackets];
  std::uint8_t values_[3][kBatchPackets][8];
};

template <class Batch>
Progress decode_batches(const CodedStream& stream, std::uint8_t* const start) {
  // Batches start on stored pieces. The first one begins with the header's last 8 bytes.
  constexpr int kHeaderWords = format::kHeaderBytes / format::kPacketBytes;
  constexpr int kPieceWords = format::kStoredPiece / format::kPacketBytes;
  const int words = stream.stored_size / format::kPacketBytes;
  std::uint8_t* const end = start + stream.size;

  Prefetcher input(stream.upcoming, words / kBatchPackets + 1);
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
    input.advance<kBatchPackets * format::kPacketBytes / 64>();
    const int count = min(kBatchPackets, words - first);
    auto layout = batch.layout(word - first);
    for (int packet = word - first; packet < count; ++packet) {
      const auto next_layout = batch.layout((packet + 1U) % kBatchPackets);
      std::uint8_t* const next = batch.write(packet, layout, out);
      layout = next_layout;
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
