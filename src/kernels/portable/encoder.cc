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

  LINSPARSE_INLINE void look_up(const std::uint8_t* line, Entry* entries) const {
    LINSPARSE_UNROLL
    for (int i = 0; i < 64; i += 4) {
      const auto at = [&](int place) { return shifted_[place][line[i + place]]; };
      std::uint64_t four = at(0) | at(1) | at(2) | at(3);
      asm("" : "+r"(four));  // Keeps compilers from vectorising the look-ups, which is slower.
      store(entries + i, four);
    }
  }

  static LINSPARSE_INLINE U16 lanes_of_bits(std::uint64_t bits) {
    constexpr U16 kBits = {1, 2, 4, 8, 16, 32, 64, 128};
    return U16((static_cast<std::uint16_t>(bits) & kBits) == kBits);
  }

 private:
  std::uint64_t shifted_[4][256];
};

}  // namespace

constexpr Encoder kPortableEncoder = {count_values, encode_low_sparse<EntryTable>,
                                      encode_high_sparse, checksum};

}  // namespace linsparse::kernels
