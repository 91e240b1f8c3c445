#include "kernels/avx2/floats.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {

constexpr Dequantizer kAvx2Dequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
