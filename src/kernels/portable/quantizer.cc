#include "kernels/portable/floats.h"

#include "kernels/generic/quantize.h"

namespace linsparse::kernels {

constexpr Quantizer kPortableQuantizer = {quantize<PlainNarrowing>};

}  // namespace linsparse::kernels
