// Element types and shapes, as files spell them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "linsparse/files/tensor.h"

namespace linsparse::files {

inline constexpr int kMaxRank = 32;
inline constexpr Index kMaxTensorBytes = Index{1} << 40;
/// The number of values in a compressed weight's `info` tensor.
inline constexpr Index kInfoSize = 5;

int item_bits(Dtype dtype);
/// In bytes, rounded up: values of 4 and 6 bits are packed, so use `byte_count` for a tensor's
/// size.
Index item_size(Dtype dtype);

/// The ways in which files and people spell a type.
enum class Spelling { name, npy, safetensors, atb };
/// Empty if that format lacks the type.
std::string_view spell(Dtype dtype, Spelling spelling);
std::optional<Dtype> find_dtype(std::string_view word, Spelling spelling);

/// The bytes that such a tensor takes. Throws for a negative size, past a limit, or if packed
/// values end inside a byte. The names are for the error.
Index byte_count(Dtype dtype, const Shape& shape, std::string_view file = {},
                 std::string_view tensor = {});

/// Such as "16x320" or "16,320". Throws, naming `file`.
Shape parse_shape(std::string_view sizes, std::string_view file);

/// deqScale words from an int64 or uint64 tensor, or from the bits of a float32 one.
std::vector<std::uint64_t> deq_scale_words(const Tensor& deq_scale);

}  // namespace linsparse::files
