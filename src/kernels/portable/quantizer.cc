#include "kernels/portable/simd.h"

#include "kernels/generic/quantize.h"

namespace linsparse::kernels {
namespace {

struct Convert : PlainNarrowing {
  static LINSPARSE_INLINE F32 to_floats(Halves halves) {
    const I32 bits = __builtin_convertvector(halves, I32);
    const I32 magnitude = bits & 0x7FFF;
    const I32 normal = (magnitude << 13) + ((127 - 15) << 23);
    const I32 subnormal = I32(__builtin_convertvector(magnitude, F32) * 0x1p-24F);
    const I32 infinite_exponent = (magnitude >= 0x7C00) & (255 << 23);
    return F32((magnitude < 0x400 ? subnormal : normal) | infinite_exponent |
               I32(U32(bits ^ magnitude) << 16));
  }
};

}  // namespace

constexpr Quantizer kPortableQuantizer = {quantize<Convert>};

}  // namespace linsparse::kernels
