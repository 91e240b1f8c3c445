// Low-sparse packets to bytes, with 16-byte shuffles. decode.h says what a Batch is.
#pragma once

#include "kernels/gather_table.h"
#include "kernels/generic/bunch.h"
#include "kernels/generic/parse_packets.h"

namespace linsparse::kernels {
namespace {

/// A digit position yields at most two bytes, so a packet is three shuffles from a table.
class LowSparseBatch {
 public:
  explicit LowSparseBatch(const CodedStream& stream)
      : table_(values_by_step<format::kLowSparse>(stream)) {}

  LINSPARSE_INLINE void parse(const std::uint8_t* pieces) {
    // By step: the bytes yielded, less one, so that negative steps rightly look up 0.
    constexpr Segment kExtraBytes = {0, 1, 0,   0,   0,   255, 255, 255,
                                     0, 0, 255, 255, 255, 255, 255, 255};
    constexpr std::uint8_t kPowersOf3[] = {1, 3, 9, 27, 81};
    U8 values[8] = {};
    U8 layout[8] = {};
    const auto use = [&](int position, I8 step, U8 value) __attribute__((always_inline)) {
      const int group = position / kGroupDigits;
      const int place = position % kGroupDigits;
      const std::uint8_t power = kPowersOf3[place % GatherTable::kHighDigits];
      U8& low = layout[2 * group];
      U8& high = layout[2 * group + 1];
      if (place == 0) {  // As if every position yielded one byte.
        low = U8{} + std::uint8_t{(1 + 3) * 16 + kGroupDigits};
        high = U8{} + std::uint8_t{1 + 3 + 9 + 27 + 81};
      }
      if (place < GatherTable::kHighDigits) {
        high = now(high + lookup16(kExtraBytes * power, step));
        low = now(low + lookup16(kExtraBytes, step));
      } else {
        low = now(low + lookup16(kExtraBytes * power * 16 + kExtraBytes, step));
      }
      values[place] = value;
      if (place == kGroupDigits - 1) store_by_packet(values, values_[group]);
    };
    layout[7] = parse_packets(pieces, table_, use);
    store_by_packet(layout, layouts_);
  }

  void skip(int packet) { layouts_[packet] = 0; }

  LINSPARSE_INLINE std::uint8_t* write(int first_packet, std::uint8_t* out) const {
    const std::uint8_t* const shuffles = shuffles_;
    Segment values[kGroups] = {};  // Of two packets, to save loads.
    const auto write_packet = [&](int packet, std::uint64_t layout, std::uint8_t* place) {
      const bool is_first = packet % 2 == 0;
      LINSPARSE_UNROLL
      for (int group = 0; group < kGroups; ++group, layout >>= 16) {
        if (is_first) values[group] = load<Segment>(&values_[group][first_packet] + packet);
        const Segment shuffle = load<Segment>(shuffles + (layout & 0xFFF0));
        store(place, gather(values[group], is_first ? shuffle : shuffle + 8));
        place += layout & 0xF;
      }
      return place;
    };
    return write_bunch(layouts_ + first_packet, out, write_packet);
  }

  int length(int packet) const {
    const std::uint64_t layout = layouts_[packet];
    if (is_special(layout)) return kSpecialLength;
    return static_cast<int>((layout & 0xF) + (layout >> 16 & 0xF) + (layout >> 32 & 0xF));
  }

 private:
  static constexpr int kGroups = kPacketDigits / kGroupDigits;

  const std::uint8_t* shuffles_ = kGatherTable.shuffles;
  Table48 table_;
  alignas(64) std::uint64_t values_[kGroups][kBatchPackets];
  /// For each group of 7 positions, 4 bits that count its bytes and 12 that number its shuffle.
  std::uint64_t layouts_[kBatchPackets];
};

}  // namespace
}  // namespace linsparse::kernels
