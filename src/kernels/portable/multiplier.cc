// int8 products in 16-bit lanes, which every vector unit has.
#include "kernels/portable/simd.h"

#include "kernels/generic/dot_kernel.h"

namespace linsparse::kernels {
namespace {

struct Dot {
  static constexpr int kWideOffset = 0;
  static constexpr int kWideRows = 2;
  static constexpr int kNarrowRows = 2;
  static constexpr int kVectors = 4;
  static constexpr int kStreamRows = 1;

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

  static LINSPARSE_INLINE U16 load_slab(const std::int8_t* x) { return load<U16>(x); }

  static LINSPARSE_INLINE U32 add_pairs(U32 a, U32 b) {
    return U32{a[0], a[2], b[0], b[2]} + U32{a[1], a[3], b[1], b[3]};
  }
};

}  // namespace

constexpr Multiplier kPortableMultiplier = make_multiplier<DotLines<Dot>>();

}  // namespace linsparse::kernels
