#include "kernels/avx2/floats.h"

#include "kernels/generic/quantize.h"

namespace linsparse::kernels {
namespace {

struct Narrowing {
  static LINSPARSE_INLINE void store_bytes(std::int8_t* target, I32 values) {
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(Raw(values)),
                                          _mm256_extracti128_si256(Raw(values), 1));
    store(target, _mm_cvtsi128_si64(_mm_packs_epi16(words, words)));
  }
};

}  // namespace

constexpr Quantizer kAvx2Quantizer = {quantize<Narrowing>};

}  // namespace linsparse::kernels
