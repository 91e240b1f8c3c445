// Needs Armv8.2's dot product, and nothing newer: the Kunpeng 920 has neither i8mm nor BF16.
#include "kernels/neon/simd.h"

#include "kernels/generic/dot_kernel.h"

namespace linsparse::kernels {
namespace {

/// sdot takes its quad from a lane, so x needs no broadcast.
struct Dot {
  static constexpr int kWideOffset = 0;

  static LINSPARSE_INLINE int8x8_t load_quad(const std::int8_t* x) {
    return vcreate_s8(load<std::uint32_t>(x));
  }

  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, int8x8_t quad) {
    return U32(vdotq_lane_s32(int32x4_t(sums), int8x16_t(weights), quad, 0));
  }
};

}  // namespace

constexpr Multiplier kNeonMultiplier =
    make_multiplier<Dot::kWideOffset, multiply_with<DotKernel<Dot, false, 5, 4>>,
                    multiply_with<DotKernel<Dot, true, 4, 4>>>(
        /*narrow_from_rows=*/kNever, /*widen_from_rows=*/9);

}  // namespace linsparse::kernels
