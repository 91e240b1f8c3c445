// Scanning floats, and the few changes of type that a conversion needs. The loops have no
// branches, so that the compiler vectorises them. Elements need not be aligned.
#pragma once

#include <cstdint>

#include "linsparse/files/tensor.h"

namespace linsparse::files::checkpoint {

inline constexpr float kLeastNormalHalf = 0x1p-14F;

/// float16, bfloat16 or float32.
bool is_float(Dtype dtype);

/// One element of such a type.
float load_float(Dtype dtype, const std::uint8_t* element);

/// The largest magnitude among `count` of them, or NaN if there is any.
float peak(Dtype dtype, const std::uint8_t* elements, Index count);

bool can_cast(Dtype from, Dtype to);

/// Converts `count` elements:
/// - a float or int8 to float16, to nearest even, throwing if a finite value would become infinite;
/// - a float to float32;
/// - a float to int8, throwing unless the value is one of int8's;
/// - float32 or uint64 to int64, as a deqScale word: the bits, not the value.
void cast(Dtype from, const std::uint8_t* source, Dtype to, std::uint8_t* target, Index count);

}  // namespace linsparse::files::checkpoint
