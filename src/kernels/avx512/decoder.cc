// Needs VBMI and VBMI2.
#include "kernels/avx512/lookup.h"

#include "kernels/generic/decode.h"

namespace linsparse::kernels {
namespace {

/// Low-sparse packets to bytes: a packet's 21 values are each written twice, and vpcompressb keeps
/// as many copies as that digit position yields. generic/decode.h says what a Batch is.
class CompressingBatch {
 public:
  /// Two bits a position, for the copies to keep. The last byte is set for a special packet.
  using Layout = std::uint64_t;

  explicit CompressingBatch(const CodedStream& stream)
      : table_(table_by_step(stream.slot_values)) {}

  void parse(const std::uint8_t* pieces) {
    // By step: how the two bits differ from 01, which keeps one copy.
    constexpr Segment kFlips = {0, 2, 0, 0, 0, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1, 1};
    U8 values[8] = {};
    U8 layout[8] = {};
    U8 highest_step = {};
    parse_packets(
        pieces, table_, [&](int position, Row row) __attribute__((always_inline)) {
          const bool is_last = position == format::kPacketDigits - 1;
          if (position % 4 == 0) layout[position / 4] = is_last ? U8{} + 1 : U8{} + 0b01'01'01'01;
          layout[position / 4] ^= lookup16(kFlips << position % 4 * 2, row.step);
          highest_step = max(highest_step, U8(row.step));
          values[position % 8] = row.value;
          if (is_last || position % 8 == 7) store_by_packet(values, values_[position / 8]);
        });
    layout[7] = U8(highest_step >= kInvalidStep);
    store_by_packet(layout, layouts_);
  }

  LINSPARSE_INLINE Layout layout(std::size_t packet) const { return layouts_[packet]; }

  LINSPARSE_INLINE std::uint8_t* write(std::size_t packet, Layout layout, std::uint8_t* out) const {
    if (static_cast<std::int64_t>(layout) < 0) return nullptr;
    Raw values = _mm512_set1_epi64(values_[0][packet]);
    values = _mm512_mask_set1_epi64(values, 0b00'00'11'00, values_[1][packet]);
    values = _mm512_mask_set1_epi64(values, 0b00'11'00'00, values_[2][packet]);
    const Raw twice = _mm512_unpacklo_epi8(values, values);
    // Merging, since the zeroing form has a false dependency on Zen 4 and Zen 5.
    store(out, _mm512_mask_compress_epi8(twice, layout, twice));
    return out + __builtin_popcountll(layout);
  }

 private:
  Table48 table_;
  alignas(64) std::int64_t values_[3][kBatchPackets];
  Layout layouts_[kBatchPackets];
};

}  // namespace

constexpr Decoder kAvx512Decoder = {decode_packets<CompressingBatch>};

}  // namespace linsparse::kernels
