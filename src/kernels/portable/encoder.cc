#include "kernels/portable/simd.h"

#include "kernels/generic/checksum.h"
#include "kernels/generic/encode_high_sparse.h"
#include "kernels/generic/encode_low_sparse.h"
#include "kernels/generic/histogram.h"

namespace linsparse::kernels {
namespace {

/// Each byte value's entry, shifted to each place in a word, so that four take one store.
class EntryTable {
 public:
  explicit EntryTable(const CodeBook& book) {
    for (int place = 0; place < 4; ++place) {
      for (int value = 0; value < 256; ++value) {
        shifted_[place][value] = std::uint64_t{entry_of(book.codes[value])} << 16 * place;
      }
    }
  }

  LINSPARSE_INLINE void look_up(const std::uint8_t* line, const PairFinder& pairs,
                                Entry* entries) const {
    const auto four = [&](int first) {
      const auto at = [&](int place) { return shifted_[place][line[first + place]]; };
      std::uint64_t word = at(0) | at(1) | at(2) | at(3);
      asm("" : "+r"(word));  // Keeps compilers from vectorising the look-ups, which is slower.
      return word;
    };
    const auto lanes_of = [](std::uint64_t bits) {
      constexpr U16 kBits = {1, 2, 4, 8, 16, 32, 64, 128};
      return U16((static_cast<std::uint16_t>(bits) & kBits) == kBits);
    };
    LINSPARSE_UNROLL
    for (int i = 0; i < 64; i += 8) {
      const U16 singles = U16(U64{four(i), four(i + 4)});
      store(entries + i,
            (singles | (lanes_of(pairs.firsts >> i) & kPairBits)) & ~lanes_of(pairs.seconds >> i));
    }
  }

 private:
  std::uint64_t shifted_[4][256];
};

}  // namespace

constexpr Encoder kPortableEncoder = {count_values, encode_low_sparse<EntryTable>,
                                      encode_high_sparse, checksum};

}  // namespace linsparse::kernels
