// Low-sparse packets to bytes, with 16-byte shuffles. decode.h says what a Batch is.
#pragma once

#include "kernels/gather_table.h"
#include "kernels/generic/parse_packets.h"

namespace linsparse::kernels {
namespace {

/// A digit position yields at most two bytes, so a packet is three shuffles from a table.
class LowSparseBatch {
 public:
  /// For each group of 7 positions, 12 bits that number its shuffle and 4 that count its bytes. The
  /// last byte is set for a special packet.
  using Layout = std::uint64_t;

  explicit LowSparseBatch(const CodedStream& stream) : table_(table_by_step(stream.slot_values)) {}

  void parse(const std::uint8_t* pieces) {
    // By step: the bytes yielded, less one, so that negative steps rightly look up 0.
    constexpr Segment kExtraBytes = {0, 1, 0,   0,   0,   255, 255, 255,
                                     0, 0, 255, 255, 255, 255, 255, 255};
    constexpr std::uint8_t kPowersOf3[] = {1, 3, 9, 27, 81};
    constexpr std::uint8_t kCountUnit = 16;
    U8 values[8] = {};
    U8 layout[8] = {};
    U8 highest_step = {};
    parse_packets(
        pieces, table_, [&](int position, Row row) __attribute__((always_inline)) {
          const int group = position / kGroupDigits;
          const int place = position % kGroupDigits;
          const std::uint8_t power = kPowersOf3[place % GatherTable::kLowDigits];
          U8& low = layout[2 * group];
          U8& high = layout[2 * group + 1];
          if (place == 0) {  // As if every position yielded one byte.
            low = U8{} + (1 + 3 + 9 + 27 + 81);
            high = U8{} + (1 + 3 + kGroupDigits * kCountUnit);
          }
          if (place < GatherTable::kLowDigits) {
            low += lookup16(kExtraBytes * power, row.step);
            high += lookup16(kExtraBytes * kCountUnit, row.step);
          } else {
            high += lookup16(kExtraBytes * power + kExtraBytes * kCountUnit, row.step);
          }
          highest_step = max(highest_step, U8(row.step));
          values[place] = row.value;
          if (place == kGroupDigits - 1) store_by_packet(values, values_[group]);
        });
    layout[7] = U8(highest_step >= kInvalidStep);
    store_by_packet(layout, layouts_);
  }

  LINSPARSE_INLINE Layout layout(std::size_t packet) const { return layouts_[packet]; }

  LINSPARSE_INLINE std::uint8_t* write(std::size_t packet, Layout layout, std::uint8_t* out) const {
    if (static_cast<std::int64_t>(layout) < 0) return nullptr;
    LINSPARSE_UNROLL
    for (int group = 0; group < kGroups; ++group, layout >>= 16) {
      store(out, gather8(values_[group][packet], load<Segment>(shuffles_[layout & 0xFFF])));
      out += layout >> 12 & 0xF;
    }
    return out;
  }

 private:
  static constexpr int kGroups = format::kPacketDigits / kGroupDigits;

  const GatherTable::Shuffle* shuffles_ = kGatherTable.shuffles;
  Table48 table_;
  alignas(64) std::uint8_t values_[kGroups][kBatchPackets][8];
  Layout layouts_[kBatchPackets];
};

}  // namespace
}  // namespace linsparse::kernels
