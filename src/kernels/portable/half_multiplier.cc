#include "kernels/portable/floats.h"

#include "kernels/generic/multiply_halves.h"

namespace linsparse::kernels {

constexpr HalfMultiplier kPortableHalfMultiplier = make_half_multiplier</*SumRegisters=*/8>();

}  // namespace linsparse::kernels
