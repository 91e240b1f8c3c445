// Float16 conversions and multiply-add for NEON. portable/floats.h describes them.
#pragma once

#include "kernels/neon/simd.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE F32 to_floats(Halves halves) { return vcvt_f32_f16(float16x4_t(halves)); }

LINSPARSE_INLINE Halves to_halves(F32 values) { return Halves(vcvt_f16_f32(values)); }

LINSPARSE_INLINE F32 add_product(F32 sum, F32 a, F32 b) { return vfmaq_f32(sum, a, b); }

}  // namespace
}  // namespace linsparse::kernels
