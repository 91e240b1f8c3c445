// High-sparse packets to bytes. decode.h says what a Batch is.
#pragma once

#include "kernels/generic/parse_packets.h"

namespace linsparse::kernels {
namespace {

/// Runs are long here, so a packet is filled with the run value, and then each position's value is
/// stored at its place. A position that ends no code is overwritten by the next one that does.
class HighSparseBatch {
 public:
  struct Layout {
    std::uint64_t places[3];  // A byte for each position, and the packet's length in the last byte.
  };

  explicit HighSparseBatch(const CodedStream& stream)
      : table_(table_by_step(stream.slot_values)), run_value_(U8{} + stream.slot_values[0]) {
    counts_ = table_by_step(format::kHighSparse.counts);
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
          const U8 count = select_by_sign(row.literal_sign, U8{} + 1, lookup48(counts_, row.step));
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

}  // namespace
}  // namespace linsparse::kernels
