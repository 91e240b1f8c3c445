#include "kernels/neon/floats.h"

#include "kernels/generic/quantize.h"

namespace linsparse::kernels {
namespace {

struct Narrowing {
  static LINSPARSE_INLINE void store_bytes(std::int8_t* target, I32 values) {
    const int16x4_t words = vmovn_s32(values);
    store(target, vget_lane_s32(int32x2_t(vmovn_s16(vcombine_s16(words, words))), 0));
  }
};

}  // namespace

constexpr Quantizer kNeonQuantizer = {quantize<Narrowing>};

}  // namespace linsparse::kernels
