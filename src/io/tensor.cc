#include "linsparse/files/tensor.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "io/scan.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

struct DtypeFacts {
  Index size;
  std::array<std::string_view, 4> spellings;
};

// In the order of Dtype, and of Spelling.
constexpr std::array<DtypeFacts, 17> kDtypes{{
    {1, {"bool", "b1", "BOOL", "12"}},
    {1, {"int8", "i1", "I8", "2"}},
    {1, {"uint8", "u1", "U8", "4"}},
    {2, {"int16", "i2", "I16", "6"}},
    {2, {"uint16", "u2", "U16", "7"}},
    {4, {"int32", "i4", "I32", "3"}},
    {4, {"uint32", "u4", "U32", "8"}},
    {8, {"int64", "i8", "I64", "9"}},
    {8, {"uint64", "u8", "U64", "10"}},
    {1, {"float8_e4m3", "", "F8_E4M3", ""}},
    {1, {"float8_e5m2", "", "F8_E5M2", ""}},
    {1, {"float8_e8m0", "", "F8_E8M0", ""}},
    {2, {"float16", "f2", "F16", "1"}},
    {2, {"bfloat16", "", "BF16", "27"}},
    {4, {"float32", "f4", "F32", "0"}},
    {8, {"float64", "f8", "F64", "11"}},
    {8, {"complex64", "", "C64", ""}},
}};

const DtypeFacts& facts(Dtype dtype) { return kDtypes.at(static_cast<std::size_t>(dtype)); }

std::string in_source(const std::string& source) { return source.empty() ? "" : " in " + source; }

}  // namespace

std::string_view name(Dtype dtype) { return spell(dtype, Spelling::name); }

Index item_size(Dtype dtype) { return facts(dtype).size; }

std::string_view spell(Dtype dtype, Spelling spelling) {
  return facts(dtype).spellings.at(static_cast<std::size_t>(spelling));
}

std::optional<Dtype> find_dtype(std::string_view word, Spelling spelling) {
  for (std::size_t i = 0; i < kDtypes.size() && !word.empty(); ++i) {
    if (spell(static_cast<Dtype>(i), spelling) == word) return static_cast<Dtype>(i);
  }
  return std::nullopt;
}

Index byte_count(Dtype dtype, const Shape& shape, std::string_view source) {
  if (shape.size() > kMaxRank) {
    fail(Status::invalid_tensor_dim, "{}: rank {} is past the limit of {}", source, shape.size(),
         kMaxRank);
  }
  // Zeros are left out, so that no product of an empty tensor's sizes can overflow either.
  Index bytes = item_size(dtype);
  for (const Index size : shape) {
    if (size < 0) {
      fail(Status::invalid_tensor_dim, "{}: shape {} has a negative size", source,
           to_string(shape));
    }
    if (size > kMaxTensorBytes / bytes) {
      fail(Status::invalid_tensor_dim, "{}: {} {} is past the limit of {} bytes", source,
           name(dtype), to_string(shape), kMaxTensorBytes);
    }
    bytes *= std::max<Index>(size, 1);
  }
  return std::count(shape.begin(), shape.end(), 0) == 0 ? bytes : 0;
}

Shape parse_shape(std::string_view sizes, std::string_view source) {
  Shape shape;
  for (std::string_view rest = sizes; !rest.empty();) {
    const std::optional<Index> size = parse_integer(take_until(rest, "x,"));
    if (!size || *size < 0) {
      fail(Status::invalid_tensor_dim, "{}: expected a shape such as 16,320, found \"{}\"", source,
           excerpt(sizes));
    }
    shape.push_back(*size);
  }
  return shape;
}

Tensor::Tensor(Dtype dtype, Shape shape, Blob bytes, std::string source)
    : dtype_(dtype),
      shape_(std::move(shape)),
      bytes_(std::move(bytes)),
      source_(std::move(source)) {
  const std::string_view label = source_.empty() ? std::string_view("tensor") : source_;
  const Index expected = byte_count(dtype_, shape_, label);
  if (bytes_.size() != expected) {
    fail(Status::invalid_tensor_size, "{}: expected {} bytes of data for {} {}, found {}", label,
         expected, name(dtype_), to_string(shape_), bytes_.size());
  }
  if (reinterpret_cast<Index>(bytes_.data()) % item_size(dtype_) != 0) {
    const auto [aligned, data] = Blob::allocate(expected);
    std::memcpy(data, bytes_.data(), expected);
    bytes_.drop_pages();
    bytes_ = aligned;
  }
}

void Tensor::expect(std::string_view argument, std::initializer_list<Dtype> dtypes) const {
  std::string choices;
  for (const Dtype& dtype : dtypes) {
    if (dtype == dtype_) return;
    choices += choices.empty() ? "" : &dtype + 1 == dtypes.end() ? " or " : ", ";
    choices += name(dtype);
  }
  fail(Status::invalid_tensor_ini_match, "{}: expected {}, found {}{}", argument, choices,
       name(dtype_), in_source(source_));
}

Bytes Tensor::byte_string(std::string_view argument) const {
  expect(argument, {Dtype::int8, Dtype::uint8});
  if (rank() != 1) {
    fail(Status::invalid_tensor_dim, "{}: expected compressed bytes, of rank 1, found shape {}{}{}",
         argument, to_string(shape_), in_source(source_),
         argument == "weight" && rank() == 2 ? "; compress a dense weight first" : "");
  }
  return bytes_;
}

std::vector<std::uint64_t> deq_scale_words(const Tensor& deq_scale) {
  deq_scale.expect("deq_scale", {Dtype::uint64, Dtype::int64, Dtype::float32});
  const Index width = item_size(deq_scale.dtype());
  std::vector<std::uint64_t> words(deq_scale.size());
  for (Index i = 0; i < deq_scale.size(); ++i) {
    std::memcpy(&words[i], deq_scale.bytes().data() + i * width, width);
  }
  return words;
}

}  // namespace linsparse::files
