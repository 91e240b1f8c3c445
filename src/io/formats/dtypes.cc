#include "io/formats/dtypes.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "support/printable.h"
#include "support/scan.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

struct DtypeFacts {
  int bits;
  std::array<std::string_view, 4> spellings;
};

// In the order of Dtype, and of Spelling.
constexpr std::array<DtypeFacts, 22> kDtypes{{
    {8, {"bool", "b1", "BOOL", "12"}},
    {8, {"int8", "i1", "I8", "2"}},
    {8, {"uint8", "u1", "U8", "4"}},
    {16, {"int16", "i2", "I16", "6"}},
    {16, {"uint16", "u2", "U16", "7"}},
    {32, {"int32", "i4", "I32", "3"}},
    {32, {"uint32", "u4", "U32", "8"}},
    {64, {"int64", "i8", "I64", "9"}},
    {64, {"uint64", "u8", "U64", "10"}},
    {4, {"float4_e2m1", "", "F4", ""}},
    {6, {"float6_e2m3", "", "F6_E2M3", ""}},
    {6, {"float6_e3m2", "", "F6_E3M2", ""}},
    {8, {"float8_e4m3", "", "F8_E4M3", ""}},
    {8, {"float8_e5m2", "", "F8_E5M2", ""}},
    {8, {"float8_e8m0", "", "F8_E8M0", ""}},
    {8, {"float8_e4m3fnuz", "", "F8_E4M3FNUZ", ""}},
    {8, {"float8_e5m2fnuz", "", "F8_E5M2FNUZ", ""}},
    {16, {"float16", "f2", "F16", "1"}},
    {16, {"bfloat16", "", "BF16", "27"}},
    {32, {"float32", "f4", "F32", "0"}},
    {64, {"float64", "f8", "F64", "11"}},
    {64, {"complex64", "", "C64", ""}},
}};

const DtypeFacts& facts(Dtype dtype) { return kDtypes.at(static_cast<std::size_t>(dtype)); }

}  // namespace

std::string_view name(Dtype dtype) { return spell(dtype, Spelling::name); }

int item_bits(Dtype dtype) { return facts(dtype).bits; }

Index item_size(Dtype dtype) { return (item_bits(dtype) + 7) / 8; }

std::string_view spell(Dtype dtype, Spelling spelling) {
  return facts(dtype).spellings.at(static_cast<std::size_t>(spelling));
}

std::optional<Dtype> find_dtype(std::string_view word, Spelling spelling) {
  for (std::size_t i = 0; i < kDtypes.size() && !word.empty(); ++i) {
    if (spell(static_cast<Dtype>(i), spelling) == word) return static_cast<Dtype>(i);
  }
  return std::nullopt;
}

Index byte_count(Dtype dtype, const Shape& shape, std::string_view file, std::string_view tensor) {
  const auto refuse = [&](const std::string& cause) {
    throw Error(Status::invalid_tensor_dim, cause, {std::string(file), std::string(tensor)});
  };
  if (shape.size() > kMaxRank)
    refuse(text("rank {} is past the limit of {}", shape.size(), kMaxRank));
  // Zeros are left out, so that no product of an empty tensor's sizes can overflow either.
  Index bits = item_bits(dtype);
  for (const Index size : shape) {
    if (size < 0) refuse(text("shape {} has a negative size", to_string(shape)));
    if (size > kMaxTensorBytes * 8 / bits) {
      refuse(text("{} {} is past the limit of {} bytes", name(dtype), to_string(shape),
                  kMaxTensorBytes));
    }
    bits *= std::max<Index>(size, 1);
  }
  if (std::count(shape.begin(), shape.end(), 0) != 0) return 0;
  if (bits % 8 != 0) refuse(text("{} {} ends inside a byte", name(dtype), to_string(shape)));
  return bits / 8;
}

Shape parse_shape(std::string_view sizes, std::string_view file) {
  Shape shape;
  for (std::string_view rest = sizes; !rest.empty();) {
    const std::optional<Index> size = parse_integer(take_until(rest, "x,"));
    if (!size || *size < 0) {
      fail_at({std::string(file)}, Status::invalid_tensor_dim,
              "expected a shape such as 16,320, found \"{}\"", excerpt(sizes));
    }
    shape.push_back(*size);
  }
  return shape;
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
