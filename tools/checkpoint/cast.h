// The few changes of type that the vllm-ascend layout needs. None loses a value in silence.
#pragma once

#include <cstdint>

#include "io/tensor.h"

namespace linsparse::checkpoint {

/// float16, bfloat16 or float32.
bool is_float(io::Dtype dtype);

/// Reads one element of such a type, aligned or not.
float load_float(io::Dtype dtype, const std::uint8_t* element);

bool can_cast(io::Dtype from, io::Dtype to);

/// Converts `count` elements, aligned or not:
/// - a float to float16, to nearest even, throwing if a finite value would become infinite;
/// - a float to int8, throwing unless the value is one of int8's;
/// - float32 or uint64 to int64, as a deqScale word: the bits, not the value.
void cast(io::Dtype from, const std::uint8_t* source, io::Dtype to, std::uint8_t* target,
          Index count);

}  // namespace linsparse::checkpoint
