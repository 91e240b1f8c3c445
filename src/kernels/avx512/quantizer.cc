#include "kernels/avx512/simd.h"

#include "kernels/generic/quantize.h"

namespace linsparse::kernels {
namespace {

struct Convert {
  static LINSPARSE_INLINE F32 to_floats(Halves halves) { return _mm512_cvtph_ps(__m256i(halves)); }

  static LINSPARSE_INLINE void store_bytes(std::int8_t* target, I32 values) {
    using Bytes = std::int8_t __attribute__((vector_size(kInt32Lanes)));
    store(target, __builtin_convertvector(values, Bytes));
  }
};

}  // namespace

constexpr Quantizer kAvx512Quantizer = {quantize<Convert>};

}  // namespace linsparse::kernels
