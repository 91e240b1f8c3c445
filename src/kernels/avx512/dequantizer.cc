#include "kernels/avx512/floats.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {

constexpr Dequantizer kAvx512Dequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
