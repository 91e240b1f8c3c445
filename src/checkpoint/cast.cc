#include "checkpoint/cast.h"

#include <Eigen/Core>
#include <cmath>
#include <cstring>
#include <vector>

#include "linsparse/numerics.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

float from_bfloat16(std::uint16_t bits) {
  const std::uint32_t widened = std::uint32_t{bits} << 16;
  return read_word<float>(&widened);
}

std::uint16_t half_bits(float value) {
  return Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(value));
}

/// Embeddings have billions of bfloat16 values, but only 65536 different ones.
const std::vector<std::uint16_t>& bfloat16_to_half() {
  static const auto table = [] {
    std::vector<std::uint16_t> halves(1 << 16);
    for (std::size_t bits = 0; bits < halves.size(); ++bits) {
      halves[bits] = half_bits(from_bfloat16(bits));
    }
    return halves;
  }();
  return table;
}

void cast_to_half(Dtype from, const std::uint8_t* source, std::uint8_t* target, Index count) {
  constexpr std::uint16_t kMagnitude = 0x7FFF;
  constexpr std::uint16_t kInfinity = 0x7C00;
  const Index item = item_size(from);
  const std::uint16_t* table = bfloat16_to_half().data();
  for (Index i = 0; i < count; ++i) {
    const std::uint8_t* element = source + i * item;
    const std::uint16_t bits = from == Dtype::bfloat16 ? table[read_word<std::uint16_t>(element)]
                                                       : half_bits(read_word<float>(element));
    if ((bits & kMagnitude) == kInfinity && std::isfinite(load_float(from, element))) {
      fail(Status::invalid_file, "the value {} overflows float16", load_float(from, element));
    }
    write_word(target + i * sizeof bits, bits);
  }
}

std::int8_t to_int8(float value) {
  if (!(value >= -128 && value <= 127 && value == std::trunc(value))) {
    fail(Status::invalid_file, "expected a whole number that int8 holds, found {}", value);
  }
  return static_cast<std::int8_t>(value);
}

}  // namespace

bool is_float(Dtype dtype) {
  return dtype == Dtype::float16 || dtype == Dtype::bfloat16 || dtype == Dtype::float32;
}

float load_float(Dtype dtype, const std::uint8_t* element) {
  if (dtype == Dtype::float16)
    return Eigen::numext::bit_cast<Eigen::half>(read_word<std::uint16_t>(element));
  if (dtype == Dtype::bfloat16) return from_bfloat16(read_word<std::uint16_t>(element));
  return read_word<float>(element);
}

bool can_cast(Dtype from, Dtype to) {
  if (from == to) return true;
  if (to == Dtype::int64) return from == Dtype::float32 || from == Dtype::uint64;
  return is_float(from) && (to == Dtype::float16 || to == Dtype::int8);
}

void cast(Dtype from, const std::uint8_t* source, Dtype to, std::uint8_t* target, Index count) {
  const Index item = item_size(from);
  if (from == to || from == Dtype::uint64) {
    std::memcpy(target, source, count * item);
  } else if (to == Dtype::float16) {
    cast_to_half(from, source, target, count);
  } else if (to == Dtype::int8) {
    for (Index i = 0; i < count; ++i) target[i] = to_int8(load_float(from, source + i * item));
  } else {
    for (Index i = 0; i < count; ++i)
      write_word(target + i * 8, make_deq_scale(read_word<float>(source + i * item)));
  }
}

}  // namespace linsparse::files::checkpoint
