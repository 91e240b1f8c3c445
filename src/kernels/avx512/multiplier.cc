#include "kernels/avx512/simd.h"

#include "kernels/generic/dot_kernel.h"

namespace linsparse::kernels {
namespace {

/// vpdpbusd multiplies unsigned by signed bytes, so wide tiles hold weight + 128.
struct Dot {
  static constexpr int kWideOffset = 128;

  static LINSPARSE_INLINE Raw load_quad(const std::int8_t* x) {
    return _mm512_set1_epi32(load<std::int32_t>(x));
  }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, Raw quad) {
    return U32(_mm512_dpbusd_epi32(Raw(sums), Raw(weights), quad));
  }
};

}  // namespace

// 6 × 4 sums, 4 weights and a quad fill 29 of the 32 registers. Widening a tile costs about as much
// as multiplying it by 4 rows, and saves splitting nibbles again for every patch.
constexpr Multiplier kAvx512Multiplier =
    make_multiplier<Dot::kWideOffset, multiply_with<DotKernel<Dot, false, 6, 4>>,
                    multiply_with<DotKernel<Dot, true, 4, 4>>>(
        /*narrow_from_rows=*/kNever, /*widen_from_rows=*/9);

}  // namespace linsparse::kernels
