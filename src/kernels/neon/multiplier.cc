// Needs Armv8.2's dot product, and nothing newer: the Kunpeng 920 has neither i8mm nor BF16.
#include "kernels/neon/simd.h"

#include "kernels/generic/dot_kernel.h"

namespace linsparse::kernels {
namespace {

/// sdot takes its quad from a lane, so x needs no broadcast.
struct Dot {
  static constexpr int kWideOffset = 0;
  static constexpr int kWideRows = 5;
  static constexpr int kNarrowRows = 4;
  static constexpr int kVectors = 4;
  static constexpr int kStreamRows = 2;

  static LINSPARSE_INLINE int8x8_t load_quad(const std::int8_t* x) {
    return vcreate_s8(load<std::uint32_t>(x));
  }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, int8x8_t quad) {
    return U32(vdotq_lane_s32(int32x4_t(sums), int8x16_t(weights), quad, 0));
  }

  static LINSPARSE_INLINE int8x16_t load_slab(const std::int8_t* x) { return vld1q_s8(x); }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, int8x16_t x) {
    return U32(vdotq_s32(int32x4_t(sums), int8x16_t(weights), x));
  }

  static LINSPARSE_INLINE U32 add_pairs(U32 a, U32 b) { return vpaddq_u32(a, b); }
};

}  // namespace

constexpr Multiplier kNeonMultiplier = make_multiplier<DotLines<Dot>>();

}  // namespace linsparse::kernels
