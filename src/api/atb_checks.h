// The checks that the card's interfaces make of any tensor. They throw with ATB's statuses.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "linsparse/atb.h"

namespace linsparse {

/// aclnn and torch_npu take deqScale words in multiples of this.
constexpr Index kScaleCountUnit = 16;

/// Throws for another number of words, for which those two fill the output with zeros.
void check_scale_count(std::string_view tensor, Index count);

namespace atb {

constexpr std::size_t kMaxRank = 8;

/// Such as "float16".
std::string type_name(DataType dtype);

/// In bytes, or 0 for a type that is unknown.
Index element_size(DataType dtype);

/// Both are 0 for rank 0, for a size that is not positive, and on overflow.
std::uint64_t element_count(Span<const std::int64_t> shape);
std::uint64_t byte_count(DataType dtype, Span<const std::int64_t> shape);

/// Throws unless there are as many tensors as expected. `kind` is "inputs" or "outputs".
void check_count(std::string_view kind, std::size_t found, std::size_t expected);

/// Throws unless the rank is 1 to 8, and then unless the tensor has from one byte to 256 GiB.
void check_rank_and_size(std::string_view tensor, DataType dtype, const std::int64_t* sizes,
                         std::uint64_t rank);

void check_dtype(std::string_view tensor, DataType found, std::initializer_list<DataType> allowed);
void check_format(std::string_view tensor, Format found, std::initializer_list<Format> allowed);

/// Throws unless an output has the shape that its inputs give it.
void check_output_shape(std::string_view tensor, const Shape& found, const Shape& expected);

}  // namespace atb
}  // namespace linsparse
