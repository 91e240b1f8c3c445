// AVX-VNNI is AVX-512's dot product on AVX2's vectors. The set's other kernels are AVX2's.
#include "kernels/avx2/simd.h"

#include "kernels/generic/dot_kernel.h"

namespace linsparse::kernels {
namespace {

/// vpdpbusd multiplies unsigned by signed bytes, so wide tiles hold weight + 128.
struct Dot {
  static constexpr int kWideOffset = 128;
  // 6 × 2 sums, 2 weights and a quad fill 15 of the 16 registers.
  static constexpr int kWideRows = 6;
  static constexpr int kNarrowRows = 6;
  static constexpr int kVectors = 2;
  static constexpr int kStreamRows = 1;

  static LINSPARSE_INLINE Raw load_quad(const std::int8_t* x) {
    return _mm256_set1_epi32(load<std::int32_t>(x));
  }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, Raw quad) {
    sums = U32(_mm256_dpbusd_avx_epi32(Raw(sums), Raw(weights), quad));
    asm volatile("" : "+x"(sums));  // Or compilers load a whole slab first, and spill it.
    return sums;
  }

  static LINSPARSE_INLINE Raw load_slab(const std::int8_t* x) { return load<Raw>(x); }

  static LINSPARSE_INLINE U32 add_pairs(U32 a, U32 b) { return sums_of_pairs(a, b); }
};

}  // namespace

constexpr Multiplier kAvxVnniMultiplier = make_multiplier<DotLines<Dot>>();

}  // namespace linsparse::kernels
