#include "kernels/avx512/floats.h"

#include "kernels/generic/quantize.h"

namespace linsparse::kernels {

constexpr Quantizer kAvx512Quantizer = {quantize<PlainNarrowing>};

}  // namespace linsparse::kernels
