// Needs VBMI and VBMI2. generic/decode.h says what a Batch is.
#include "kernels/avx512/values.h"

#include "kernels/generic/decode.h"
#include "kernels/generic/high_sparse_counter.h"

namespace linsparse::kernels {
namespace {

/// Low-sparse packets to bytes: a packet's 21 values are each written twice, and vpcompressb keeps
/// as many copies as that digit position yields.
class CompressingBatch {
 public:
  explicit CompressingBatch(const CodedStream& stream)
      : table_(values_by_step<format::kLowSparse>(stream)) {}

  __attribute__((noinline)) void parse(const std::uint8_t* pieces) {
    // By step: how the two bits differ from 01, which keeps one copy.
    constexpr Segment kFlips = {0, 2, 0, 0, 0, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1, 1};
    U8 rows[8] = {};
    U8 layout[8] = {};
    const auto use = [&](int position, I8 step, U8 value) __attribute__((always_inline)) {
      values_.add(position, value, rows);
      U8& copies = layout[position / 4];
      const bool is_last = position == kPacketDigits - 1;
      if (position % 4 == 0) copies = is_last ? U8{} + 1 : U8{} + 0b01'01'01'01;
      copies ^= lookup16(kFlips << position % 4 * 2, step);
      if (position % 2 == 1) copies = now(copies);
    };
    layout[7] = parse_packets(pieces, table_, use);
    store_by_packet(layout, layouts_);
  }

  void skip(int packet) { layouts_[packet] = 0; }

  LINSPARSE_INLINE std::uint8_t* write(int first_packet, std::uint8_t* out) const {
    const auto values = values_.bunch(first_packet);
    const auto write_packet = [&](int packet, std::uint64_t layout, std::uint8_t* place) {
      store(place, compress(values(packet), layout));
      return place + __builtin_popcountll(layout);
    };
    return write_bunch(layouts_ + first_packet, out, write_packet);
  }

  int length(int packet) const {
    return is_special(layouts_[packet]) ? kSpecialLength : __builtin_popcountll(layouts_[packet]);
  }

 private:
  Table48 table_;
  BatchValues<2> values_;
  /// Two bits a position, for the copies to keep.
  std::uint64_t layouts_[kBatchPackets];
};

/// High-sparse packets to bytes: vpcompressb keeps one value for each code, and vpexpandb spreads
/// them out over a vector of the run value.
class ExpandingBatch {
 public:
  explicit ExpandingBatch(const CodedStream& stream)
      : table_(values_by_step<format::kHighSparse>(stream)),
        run_value_(U8{} + run_value<format::kHighSparse>(stream)) {}

  LINSPARSE_INLINE void parse(const std::uint8_t* pieces) {
    // A byte has room for 8 of the longest run's 9 bits. Its code's first digit takes the other.
    constexpr Segment kTallies = {0, 1, 3, 7, 15, 0, 0, 0, 0, 255};
    U8 rows[8] = {};
    U8 tallies[3][8] = {};
    U8 layout[8] = {};
    HighSparseCounter counter;
    const auto tally = [&](int position) -> U8& { return tallies[position / 8][position % 8]; };
    const auto settle = [&](int position) __attribute__((always_inline)) {
      U8& marks = layout[position / 8];
      marks = now(tally(position) != 0 ? marks | std::uint8_t(1 << position % 8) : marks);
      if (ends_word(position)) store_by_packet(tallies[position / 8], tallies_[position / 8]);
    };
    const auto use = [&](int position, I8 step, U8 value) __attribute__((always_inline)) {
      values_.add(position, value, rows);
      const U8 count = counter.add(position, step);
      tally(position) = lookup16(kTallies, I8(count));
      if (position == 0) return;
      tally(position - 1) = count == format::kLongestRun ? U8{} + 1 : tally(position - 1);
      settle(position - 1);
    };
    parse_packets(pieces, table_, use);
    settle(kPacketDigits - 1);
    layout[7] = counter.length();
    store_by_packet(layout, layouts_);
  }

  void skip(int packet) { layouts_[packet] = 0; }

  LINSPARSE_INLINE std::uint8_t* write(int first_packet, std::uint8_t* out) const {
    const auto values = values_.bunch(first_packet);
    const Raw background = Raw(run_value_);
    const auto write_packet = [&](int packet, std::uint64_t layout, std::uint8_t* place) {
      constexpr std::uint64_t kLowestBits = 0x0101010101010101;
      std::uint64_t starts = 0;  // A bit for each byte, set where a code's bytes start.
      for (int part = 2; part >= 0; --part) {
        const std::uint64_t tally = (&tallies_[part][first_packet])[packet];
        starts <<= __builtin_popcountll(tally) % 64;
        starts |= _pext_u64(kLowestBits, tally);
      }
      store(place, _mm512_mask_expand_epi8(background, starts, compress(values(packet), layout)));
      return place + (layout >> 56 & 0x7F);
    };
    return write_bunch(layouts_ + first_packet, out, write_packet);
  }

  int length(int packet) const { return static_cast<int>(layouts_[packet] >> 56); }

 private:
  Table48 table_;
  U8 run_value_;
  BatchValues<1> values_;
  /// A byte for each position, with a bit for each byte that it yields.
  std::uint64_t tallies_[3][kBatchPackets];
  /// A bit for each position that yields any. The last byte is the packet's length.
  std::uint64_t layouts_[kBatchPackets];
};

}  // namespace

constexpr Decoder kAvx512Decoder = {decode_packets<CompressingBatch, ExpandingBatch>, checksum};

}  // namespace linsparse::kernels
