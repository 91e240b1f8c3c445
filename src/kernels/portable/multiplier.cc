// int8 products in 16-bit lanes, which every vector unit has.
#include "kernels/portable/simd.h"

#include "kernels/generic/dot_kernel.h"

namespace linsparse::kernels {
namespace {

struct Dot {
  static constexpr int kWideOffset = 0;

  static LINSPARSE_INLINE I16 even_bytes(U16 pairs) { return I16(pairs << 8) >> 8; }
  static LINSPARSE_INLINE I16 odd_bytes(U16 pairs) { return I16(pairs) >> 8; }

  static LINSPARSE_INLINE U16 load_quad(const std::int8_t* x) {
    return U16(U32{} + load<std::uint32_t>(x));
  }

  /// Two products sum to −32512 … 32768, which misses int16 by one. Their negation fits.
  static LINSPARSE_INLINE U32 add(U32 sums, U8 weights, U16 quad) {
    const U32 negated = U32(even_bytes(U16(weights)) * -even_bytes(quad) +
                            odd_bytes(U16(weights)) * -odd_bytes(quad));
    return sums - U32((I32(negated << 16) >> 16) + (I32(negated) >> 16));
  }
};

}  // namespace

constexpr Multiplier kPortableMultiplier =
    make_multiplier<Dot::kWideOffset, multiply_with<DotKernel<Dot, false, 4, 2>>,
                    multiply_with<DotKernel<Dot, true, 2, 4>>>(
        /*narrow_from_rows=*/kNever, /*widen_from_rows=*/8);

}  // namespace linsparse::kernels
