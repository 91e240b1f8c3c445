#include "kernels/neon/floats.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {

constexpr Dequantizer kNeonDequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
