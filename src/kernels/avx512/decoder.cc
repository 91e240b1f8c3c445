// Needs VBMI and VBMI2.
#include "kernels/avx512/lookup.h"

#include "kernels/generic/decode.h"

namespace linsparse::kernels {
namespace {

/// For each packet of a bunch, where `write` finds its values, each twice over. The first 16 lie in
/// a segment of one vector, and the rest in a word of another.
struct Doublings {
  alignas(64) std::uint8_t sources[kBunchPackets][kVectorBytes];
};

constexpr Doublings kDoublings = [] {
  Doublings doublings{};
  for (int packet = 0; packet < kBunchPackets; ++packet) {
    for (int byte = 0; byte < 2 * kPacketDigits; ++byte) {
      const int position = byte / 2;
      doublings.sources[packet][byte] = position < kSegmentBytes
                                            ? packet / 2 * kSegmentBytes + position
                                            : kVectorBytes + packet * 8 + position % 8;
    }
  }
  return doublings;
}();

/// Low-sparse packets to bytes: a packet's 21 values are each written twice, and vpcompressb keeps
/// as many copies as that digit position yields. generic/decode.h says what a Batch is.
class CompressingBatch {
 public:
  explicit CompressingBatch(const CodedStream& stream)
      : table_(values_by_step<format::kLowSparse>(stream)) {}

  __attribute__((noinline)) void parse(const std::uint8_t* pieces) {
    // By step: how the two bits differ from 01, which keeps one copy.
    constexpr Segment kFlips = {0, 2, 0, 0, 0, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1, 1};
    U8 values[8] = {};
    U8 layout[8] = {};
    U8 highest_step = {};
    const auto use_step = [&](int position, I8 step) __attribute__((always_inline)) {
      const bool is_last = position == kPacketDigits - 1;
      U8& copies = layout[position / 4];
      if (position % 4 == 0) copies = is_last ? U8{} + 1 : U8{} + 0b01'01'01'01;
      copies ^= lookup16(kFlips << position % 4 * 2, step);
      highest_step = now(max(highest_step, U8(step)));
      if (position % 2 == 1) copies = now(copies);
      if (!is_last) return;
      layout[7] = U8(highest_step >= kEndStep);
      store_by_packet(layout, layouts_);
    };
    const auto use_value = [&](int position, I8 /*step*/, U8 value) __attribute__((always_inline)) {
      values[position % 8] = value;
      if (position % 8 == 7 || position == kPacketDigits - 1)
        store_by_packet(values, values_[position / 8]);
    };
    parse_packets(pieces, table_, use_step, use_value);
  }

  void skip(int packet) { layouts_[packet] = 0; }

  LINSPARSE_INLINE std::uint8_t* write(int first_packet, std::uint8_t* out) const {
    const auto values = [&](int part) { return load<Raw>(&values_[part][first_packet]); };
    const Raw first_16[] = {_mm512_unpacklo_epi64(values(0), values(1)),
                            _mm512_unpackhi_epi64(values(0), values(1))};
    const Raw last_5 = values(2);
    return write_bunch(layouts_ + first_packet, out,
                       [&](int packet, std::uint64_t layout, std::uint8_t* place) {
                         const Raw twice = _mm512_permutex2var_epi8(
                             first_16[packet % 2], load<Raw>(kDoublings.sources[packet]), last_5);
                         // Merging, since the zeroing form has a false dependency on Zen 4 and
                         // Zen 5.
                         store(place, _mm512_mask_compress_epi8(twice, layout, twice));
                         return place + __builtin_popcountll(layout);
                       });
  }

  int length(int packet) const {
    return is_special(layouts_[packet]) ? kSpecialLength : __builtin_popcountll(layouts_[packet]);
  }

 private:
  Table48 table_;
  alignas(64) std::int64_t values_[3][kBatchPackets];
  /// Two bits a position, for the copies to keep. The last byte is set for a special packet.
  std::uint64_t layouts_[kBatchPackets];
};

}  // namespace

constexpr Decoder kAvx512Decoder = {decode_packets<CompressingBatch>, checksum};

}  // namespace linsparse::kernels
