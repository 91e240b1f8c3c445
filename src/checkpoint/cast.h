// The few changes of type that the vllm-ascend layout needs. None loses a value in silence.
#pragma once

#include <cstdint>

#include "linsparse/files/tensor.h"

namespace linsparse::files::checkpoint {

/// float16, bfloat16 or float32.
bool is_float(Dtype dtype);

/// Reads one element of such a type, aligned or not.
float load_float(Dtype dtype, const std::uint8_t* element);

bool can_cast(Dtype from, Dtype to);

/// Converts `count` elements, aligned or not:
/// - a float to float16, to nearest even, throwing if a finite value would become infinite;
/// - a float to int8, throwing unless the value is one of int8's;
/// - float32 or uint64 to int64, as a deqScale word: the bits, not the value.
void cast(Dtype from, const std::uint8_t* source, Dtype to, std::uint8_t* target, Index count);

}  // namespace linsparse::files::checkpoint
