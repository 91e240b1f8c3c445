// High-sparse packets to bytes. decode.h says what a Batch is.
#pragma once

#include "kernels/generic/bunch.h"
#include "kernels/generic/high_sparse_counter.h"

namespace linsparse::kernels {
namespace {

/// Runs are long here, so a packet is filled with the run value, and the other values are then
/// stored at their places. Those of two neighbouring positions are neighbours too, and take one
/// store. A position that yields nothing passes for the run value, and later stores mend that.
class HighSparseBatch {
 public:
  explicit HighSparseBatch(const CodedStream& stream)
      : table_(values_by_step<format::kHighSparse>(stream)),
        run_value_(U8{} + run_value<format::kHighSparse>(stream)) {}

  LINSPARSE_INLINE void parse(const std::uint8_t* pieces) {
    U8 places[2][8] = {};
    U8 values[3][8] = {};
    HighSparseCounter counter;
    const auto use = [&](int position, I8 step, U8 value) __attribute__((always_inline)) {
      const int pair = position / 2;
      U8& place = places[pair / 8][pair % 8];
      U8* const two = &values[pair / 4][pair % 4 * 2];
      if (position % 2 == 0) {
        place = counter.yielded();
        two[0] = value;
        two[1] = run_value_;
      } else {
        const I8 is_alone = two[0] == run_value_;
        place = is_alone ? counter.yielded() : place;
        two[0] = is_alone ? value : two[0];
        two[1] = is_alone ? run_value_ : value;
      }
      if (position % 8 == 7) store_by_packet(values[pair / 4], values_[pair / 4]);
      counter.add(position, step);
    };
    parse_packets(pieces, table_, use);
    places[1][7] = counter.length();
    store_by_packet(values[2], values_[2]);
    store_by_packet(places[0], places_[0]);
    store_by_packet(places[1], places_[1]);
  }

  void skip(int packet) { places_[0][packet] = places_[1][packet] = 0; }

  LINSPARSE_INLINE std::uint8_t* write(int first_packet, std::uint8_t* out) const {
    const U8 run_value = run_value_;
    for (int packet = first_packet; packet < first_packet + kBunchPackets; ++packet) {
      const std::uint64_t places[] = {places_[0][packet], places_[1][packet]};
      const int bytes = length(packet);
      if (bytes > format::kMaxPacketYield) return nullptr;
      for (int i = 0; i < format::kMaxPacketYield; i += kVectorBytes) store(out + i, run_value);
      LINSPARSE_UNROLL
      for (int pair = 0; 2 * pair < kPacketDigits; ++pair) {
        store(out + (places[pair / 8] >> pair % 8 * 8 & 0xFF), values_[pair / 4][packet][pair % 4]);
      }
      out += bytes;
    }
    return out;
  }

  int length(int packet) const { return static_cast<int>(places_[1][packet] >> 56); }

 private:
  Table48 table_;
  U8 run_value_;
  /// A byte for each store's place. The last byte is the packet's length.
  alignas(64) std::uint64_t places_[2][kBatchPackets];
  std::uint16_t values_[3][kBatchPackets][4];
};

}  // namespace
}  // namespace linsparse::kernels
