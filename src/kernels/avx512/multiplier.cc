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

  static LINSPARSE_INLINE Raw load_quad(const std::int8_t* x) {
    return _mm512_set1_epi32(load<std::int32_t>(x));
  }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, Raw quad) {
    return U32(_mm512_dpbusd_epi32(Raw(sums), Raw(weights), quad));
  }
};

}  // namespace

constexpr Multiplier kAvx512Multiplier = make_multiplier<DotLines<Dot>>();
// AMD's cores have four vector units, of which two multiply. Intel's have two for 512 bits.
constexpr Multiplier kAvx512MultiplierForAmd =
    make_multiplier<DotLines<Dot, /*WidenFromRows=*/128>>();

}  // namespace linsparse::kernels
