#pragma once

#include <cstdint>

#include "linsparse/numerics.h"

namespace linsparse::reference {

/// `dequantize`, for a word that has passed `check_deq_scales`.
std::uint16_t output_bits(std::int32_t dot, std::int32_t bias, std::uint64_t word,
                          const Numerics& numerics);

}  // namespace linsparse::reference
