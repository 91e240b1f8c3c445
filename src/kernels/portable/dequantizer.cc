#include "kernels/portable/floats.h"

#include "kernels/generic/dequantize.h"

namespace linsparse::kernels {

constexpr Dequantizer kPortableDequantizer = {add_bias, dequantize<to_halves>};

}  // namespace linsparse::kernels
