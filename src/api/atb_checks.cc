#include "api/atb_checks.h"

#include <algorithm>
#include <vector>

#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse {

void check_scale_count(std::string_view tensor, Index count) {
  if (count % kScaleCountUnit == 0) return;
  fail_at({"", std::string(tensor)}, Status::invalid_tensor_dim,
          "expected a length that is a multiple of {}, found {} ({} bytes), for which a card "
          "returns all zeros. Pad it to {} words",
          kScaleCountUnit, count, 8 * count, round_up(count, kScaleCountUnit));
}

namespace atb {
namespace {

constexpr std::uint64_t kMaxBytes = std::uint64_t{256} << 30;

struct TypeInfo {
  DataType dtype;
  std::string_view name;
  Index size;
};

constexpr TypeInfo kTypes[] = {
    {DataType::float32, "float32", 4},   {DataType::float16, "float16", 2},
    {DataType::int8, "int8", 1},         {DataType::int32, "int32", 4},
    {DataType::uint8, "uint8", 1},       {DataType::int16, "int16", 2},
    {DataType::uint16, "uint16", 2},     {DataType::uint32, "uint32", 4},
    {DataType::int64, "int64", 8},       {DataType::uint64, "uint64", 8},
    {DataType::float64, "float64", 8},   {DataType::boolean, "bool", 1},
    {DataType::bfloat16, "bfloat16", 2},
};

const TypeInfo* find_type(DataType dtype) {
  for (const TypeInfo& type : kTypes) {
    if (type.dtype == dtype) return &type;
  }
  return nullptr;
}

std::string name_of(DataType dtype) { return type_name(dtype); }

std::string name_of(Format format) {
  if (format == Format::nd) return "the format ND";
  if (format == Format::fractal_nz) return "the format NZ";
  return text("aclFormat {}", static_cast<int>(format));
}

template <class Enum>
void check_among(std::string_view tensor, Enum found, std::initializer_list<Enum> allowed) {
  if (std::find(allowed.begin(), allowed.end(), found) != allowed.end()) return;
  std::vector<std::string> names;
  for (const Enum value : allowed) names.push_back(name_of(value));
  fail(Status::invalid_tensor_ini_match, "{}: expected {}, found {}", tensor, one_of(names),
       name_of(found));
}

}  // namespace

std::string type_name(DataType dtype) {
  const TypeInfo* const type = find_type(dtype);
  return type ? std::string(type->name) : text("aclDataType {}", static_cast<int>(dtype));
}

Index element_size(DataType dtype) {
  const TypeInfo* const type = find_type(dtype);
  return type ? type->size : 0;
}

std::uint64_t element_count(Span<const std::int64_t> shape) {
  std::uint64_t count = shape.empty() ? 0 : 1;
  for (const std::int64_t size : shape) {
    if (size <= 0 || __builtin_mul_overflow(count, static_cast<std::uint64_t>(size), &count)) {
      return 0;
    }
  }
  return count;
}

std::uint64_t byte_count(DataType dtype, Span<const std::int64_t> shape) {
  const auto size = static_cast<std::uint64_t>(element_size(dtype));
  std::uint64_t bytes = 0;
  return __builtin_mul_overflow(element_count(shape), size, &bytes) ? 0 : bytes;
}

void check_count(std::string_view kind, std::size_t found, std::size_t expected) {
  if (found == expected) return;
  fail(Status::invalid_in_tensor_num, "{}: expected {}, found {}", kind, expected, found);
}

void check_rank_and_size(std::string_view tensor, DataType dtype, const std::int64_t* sizes,
                         std::uint64_t rank) {
  if (rank == 0 || rank > kMaxRank) {
    fail(Status::invalid_tensor_dim, "{}: expected rank 1 to {}, found {}", tensor, kMaxRank, rank);
  }
  const std::uint64_t bytes = byte_count(dtype, {sizes, static_cast<Index>(rank)});
  if (bytes == 0 || bytes > kMaxBytes) {
    fail(Status::invalid_tensor_size, "{}: expected from one byte to 256 GiB, found {} of shape {}",
         tensor, type_name(dtype), to_string(Shape(sizes, sizes + rank)));
  }
}

void check_dtype(std::string_view tensor, DataType found, std::initializer_list<DataType> allowed) {
  check_among(tensor, found, allowed);
}

void check_format(std::string_view tensor, Format found, std::initializer_list<Format> allowed) {
  check_among(tensor, found, allowed);
}

void check_output_shape(std::string_view tensor, const Shape& found, const Shape& expected) {
  if (found == expected) return;
  fail(Status::invalid_tensor_dim, "{}: expected shape {}, found {}. Use the inferred shape",
       tensor, to_string(expected), to_string(found));
}

}  // namespace atb
}  // namespace linsparse
