#include "kernels/avx512/simd.h"

#include "kernels/generic/quantize.h"

namespace linsparse::kernels {
namespace {

struct Convert : PlainNarrowing {
  static LINSPARSE_INLINE F32 to_floats(Halves halves) { return _mm512_cvtph_ps(__m256i(halves)); }
};

}  // namespace

constexpr Quantizer kAvx512Quantizer = {quantize<Convert>};

}  // namespace linsparse::kernels
