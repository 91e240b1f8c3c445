#include "kernels/avx2/floats.h"

#include "kernels/generic/multiply_halves.h"

namespace linsparse::kernels {

constexpr HalfMultiplier kAvx2HalfMultiplier = make_half_multiplier</*SumRegisters=*/12>();

}  // namespace linsparse::kernels
