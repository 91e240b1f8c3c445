#include "kernels/avx2/lookup.h"

#include "kernels/generic/checksum.h"
#include "kernels/generic/encode_high_sparse.h"
#include "kernels/generic/encode_low_sparse.h"
#include "kernels/generic/histogram.h"

namespace linsparse::kernels {
namespace {

/// The entries of the 48 values around the commonest, as a table of low bytes and one of high
/// bytes. Quantised weights seldom take other values, which are looked up one by one.
class ShufflingTable {
 public:
  explicit ShufflingTable(const CodeBook& book)
      : book_(book), first_(book.run_value - kValues / 2) {
    std::uint8_t planes[2][kValues];
    for (int i = 0; i < kValues; ++i) {
      const Entry entry = entry_of(book.codes[(first_ + i) % 256]);
      planes[0][i] = static_cast<std::uint8_t>(entry);
      planes[1][i] = static_cast<std::uint8_t>(entry >> 8);
    }
    low_ = make_table48(planes[0]);
    high_ = make_table48(planes[1]);
  }

  LINSPARSE_INLINE void look_up(const std::uint8_t* line, const PairFinder& pairs,
                                Entry* entries) const {
    std::uint64_t others = 0;
    for (int i = 0; i < 64; i += kVectorBytes) {
      const U8 places = load<U8>(line + i) - first_;
      others |= bits_above(places, kValues - 1) << i;
      // Zipping works within segments, so each takes 8 bytes from either half of the vector.
      const I8 steps = I8(_mm256_permute4x64_epi64(Raw(places - 32), 0b11'01'10'00));
      const U8 low = lookup48(low_, steps) | (lanes_of(pairs.firsts, i) & kPairBits);
      const U8 high = lookup48(high_, steps) & ~lanes_of(pairs.seconds, i);
      store(entries + i, zip_low(low, high));
      store(entries + i + kVectorBytes / 2, zip_high(low, high));
    }
    for (; others != 0; others &= others - 1) {
      const int i = __builtin_ctzll(others);
      entries[i] = entry_of(book_.codes[line[i]]);
    }
  }

 private:
  /// All ones for each of the 32 bits from `first` on that is set, in the order that zipping needs.
  static LINSPARSE_INLINE U8 lanes_of(std::uint64_t bits, int first) {
    constexpr std::uint64_t kEach = 0x0101010101010101;
    const U8 sources = U8(U64{0, 2 * kEach, kEach, 3 * kEach} + first / 8 * kEach);
    const U8 masks = U8(U64{} + 0x8040201008040201);
    return U8((U8(_mm256_shuffle_epi8(Raw(U64{} + bits), Raw(sources))) & masks) == masks);
  }

  static constexpr std::uint8_t kValues = 48;

  const CodeBook& book_;
  std::uint8_t first_;
  Table48 low_;
  Table48 high_;
};

}  // namespace

constexpr Encoder kAvx2Encoder = {count_values, encode_low_sparse<ShufflingTable>,
                                  encode_high_sparse, checksum};

}  // namespace linsparse::kernels
