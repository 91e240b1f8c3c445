#include "kernels/avx512/simd.h"

#include "kernels/generic/dot_kernel.h"

namespace linsparse::kernels {
namespace {

/// vpdpbusd multiplies unsigned by signed bytes, so wide tiles hold weight + 128.
struct Dot {
  static constexpr int kWideOffset = 128;
  // 6 × 4 sums, 4 weights and a quad fill 29 of the 32 registers. Unfolding needs a few more.
  static constexpr int kWideRows = 6;
  static constexpr int kNarrowRows = 5;
  static constexpr int kVectors = 4;
  static constexpr int kStreamRows = 3;

  static LINSPARSE_INLINE Raw load_quad(const std::int8_t* x) {
    return _mm512_set1_epi32(load<std::int32_t>(x));
  }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, Raw quad) {
    sums = U32(_mm512_dpbusd_epi32(Raw(sums), Raw(weights), quad));
#if defined(__clang__) && defined(__AVX512F__)
    asm volatile("" : "+v"(sums));  // Or Clang loads a whole slab first, and spills it.
#endif
    return sums;
  }

  static LINSPARSE_INLINE Raw load_slab(const std::int8_t* x) {
    return _mm512_broadcast_i64x4(load<__m256i>(x));
  }

  static LINSPARSE_INLINE U32 add_pairs(U32 a, U32 b) {
    const U32 even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return U32(_mm512_permutex2var_epi32(Raw(a), Raw(even), Raw(b))) +
           U32(_mm512_permutex2var_epi32(Raw(a), Raw(even + 1), Raw(b)));
  }
};

}  // namespace

constexpr Multiplier kAvx512Multiplier = make_multiplier<DotLines<Dot>>();
// AMD's cores have four vector units, of which two multiply. The others unfold for nothing, while
// storing a wide tile holds up the products. Intel's cores have two units for 512 bits.
constexpr Multiplier kAvx512MultiplierForAmd =
    make_multiplier<DotLines<Dot, /*SpareUnits=*/true>>();

}  // namespace linsparse::kernels
