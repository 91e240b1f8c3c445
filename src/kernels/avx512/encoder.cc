// Needs VBMI.
#include "kernels/avx512/simd.h"

#include "kernels/generic/checksum.h"
#include "kernels/generic/encode_high_sparse.h"
#include "kernels/generic/encode_low_sparse.h"
#include "kernels/generic/histogram.h"

namespace linsparse::kernels {
namespace {

/// Each byte value's entry, as a table of low bytes and one of high bytes, in four vectors each.
class PermutingTable {
 public:
  explicit PermutingTable(const CodeBook& book) {
    for (int value = 0; value < 256; ++value) {
      const Entry entry = entry_of(book.codes[value]);
      planes_[0][value] = static_cast<std::uint8_t>(entry);
      planes_[1][value] = static_cast<std::uint8_t>(entry >> 8);
    }
  }

  LINSPARSE_INLINE void look_up(const std::uint8_t* line, const PairFinder& pairs,
                                Entry* entries) const {
    const Raw values = load<Raw>(line);
    const auto in = [&](const std::uint8_t* plane) {
      const auto half = [&](int first) {
        return U8(_mm512_permutex2var_epi8(load<Raw>(plane + first), values,
                                           load<Raw>(plane + first + kVectorBytes)));
      };
      return Raw(I8(values) < 0 ? half(128) : half(0));
    };
    // Zipping works within segments, so each takes 8 bytes from either half of the line.
    const auto spread = [](Raw bytes) {
      return U8(_mm512_permutexvar_epi64(Raw(U64{0, 4, 1, 5, 2, 6, 3, 7}), bytes));
    };
    const U8 low =
        spread(_mm512_mask_mov_epi8(in(planes_[0]), pairs.firsts, Raw(U8{} + kPairBits)));
    const U8 high = spread(_mm512_maskz_mov_epi8(~pairs.seconds, in(planes_[1])));
    store(entries, zip_low(low, high));
    store(entries + kVectorBytes / 2, zip_high(low, high));
  }

 private:
  alignas(64) std::uint8_t planes_[2][256];
};

}  // namespace

constexpr Encoder kAvx512Encoder = {count_values, encode_low_sparse<PermutingTable>,
                                    encode_high_sparse, checksum};

}  // namespace linsparse::kernels
