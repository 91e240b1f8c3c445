#include "kernels/neon/floats.h"

#include "kernels/generic/multiply_halves.h"

namespace linsparse::kernels {

constexpr HalfMultiplier kNeonHalfMultiplier = make_half_multiplier</*SumRegisters=*/24>();

}  // namespace linsparse::kernels
