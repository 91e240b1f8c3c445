// A batch's values, from digit positions to one vector for each packet.
#pragma once

#include "kernels/avx512/lookup.h"
#include "kernels/generic/bunch.h"
#include "kernels/generic/parse_packets.h"

namespace linsparse::kernels {
namespace {

constexpr bool ends_word(int position) {
  return position % 8 == 7 || position == kPacketDigits - 1;
}

/// A packet's vector holds each of its 21 values `Copies` times over.
template <int Copies>
class BatchValues {
 public:
  /// Takes the positions in order. `rows` is the caller's, so that it can stay in registers.
  LINSPARSE_INLINE void add(int position, U8 value, U8 (&rows)[8]) {
    rows[position % 8] = value;
    if (ends_word(position)) store_by_packet(rows, words_[position / 8]);
  }

  /// A function from the number of a packet in the bunch to its vector. Three loads serve all
  /// eight.
  LINSPARSE_INLINE auto bunch(int first_packet) const {
    const auto part = [&](int i) { return load<Raw>(&words_[i][first_packet]); };
    return [even = _mm512_unpacklo_epi64(part(0), part(1)),
            odd = _mm512_unpackhi_epi64(part(0), part(1)), last = part(2)](int packet) {
      return _mm512_permutex2var_epi8(packet % 2 == 0 ? even : odd,
                                      load<Raw>(kSources.bytes[packet]), last);
    };
  }

 private:
  struct Sources {
    alignas(64) std::uint8_t bytes[kBunchPackets][kVectorBytes];
  };

  /// A packet's first 16 values lie in a segment of one vector, and the rest in a word of another.
  static constexpr Sources kSources = [] {
    Sources sources{};
    for (int packet = 0; packet < kBunchPackets; ++packet) {
      for (int byte = 0; byte < Copies * kPacketDigits; ++byte) {
        const int position = byte / Copies;
        sources.bytes[packet][byte] = position < kSegmentBytes
                                          ? packet / 2 * kSegmentBytes + position
                                          : kVectorBytes + packet * 8 + position % 8;
      }
    }
    return sources;
  }();

  alignas(64) std::uint64_t words_[3][kBatchPackets];
};

/// The bytes that `keep` marks, closed up.
LINSPARSE_INLINE Raw compress(Raw bytes, std::uint64_t keep) {
  // Merging, since the zeroing form has a false dependency on Zen 4 and Zen 5.
  return _mm512_mask_compress_epi8(bytes, keep, bytes);
}

}  // namespace
}  // namespace linsparse::kernels
