#include "kernels/neon/simd.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE Halves to_halves(F32 values) { return Halves(vcvt_f16_f32(values)); }

}  // namespace

constexpr Dequantizer kNeonDequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
