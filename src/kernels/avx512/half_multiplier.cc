#include "kernels/avx512/floats.h"

#include "kernels/generic/multiply_halves.h"

namespace linsparse::kernels {

constexpr HalfMultiplier kAvx512HalfMultiplier = make_half_multiplier</*SumRegisters=*/24>();

}  // namespace linsparse::kernels
