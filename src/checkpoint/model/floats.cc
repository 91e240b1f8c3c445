#include "checkpoint/model/floats.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/formats/dtypes.h"
#include "linsparse/matrix.h"
#include "linsparse/numerics.h"
#include "support/arithmetic.h"
#include "support/float_mode.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

using Eigen::numext::bit_cast;

constexpr float kHalfOverflow = 65520;

/// Floats of one sign are ordered as their bits are, with NaN above infinity.
template <class Signed>
Signed largest_magnitude(const std::uint8_t* elements, Index count) {
  Signed largest = 0;
  for (Index i = 0; i < count; ++i) {
    const auto bits = read_word<Signed>(elements + i * sizeof(Signed));
    largest = std::max<Signed>(largest, bits & std::numeric_limits<Signed>::max());
  }
  return largest;
}

/// `Bits` holds the top of a float32, which is below `kHalfOverflow`.
template <class Bits>
void narrow_to_half(const std::uint8_t* source, std::uint8_t* target, Index count) {
  constexpr std::int32_t kLeastNormal = 0x38800000;
  constexpr std::int32_t kExponentGap = (127 - 15) << 23;
  for (Index i = 0; i < count; ++i) {
    const std::uint32_t stored = read_word<Bits>(source + i * sizeof(Bits));
    const std::uint32_t bits = stored << (32 - 8 * sizeof(Bits));
    const std::int32_t magnitude = bits & 0x7FFFFFFF;
    const std::int32_t normal = (magnitude - kExponentGap + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    // The last place of 0.5 is that of a subnormal float16, so the addition does the rounding.
    const std::int32_t subnormal =
        bit_cast<std::int32_t>(bit_cast<float>(magnitude) + 0.5F) - bit_cast<std::int32_t>(0.5F);
    const std::int32_t is_small = -std::int32_t{magnitude < kLeastNormal};
    const std::int32_t half = (subnormal & is_small) | (normal & ~is_small);
    write_word<std::uint16_t>(target + 2 * i, half | (bits >> 16 & 0x8000));
  }
}

void cast_to_half(Dtype from, const std::uint8_t* source, std::uint8_t* target, Index count) {
  const DefaultFloatMode mode;
  if (from != Dtype::int8 && peak(from, source, count) < kHalfOverflow) {
    return from == Dtype::bfloat16 ? narrow_to_half<std::uint16_t>(source, target, count)
                                   : narrow_to_half<std::uint32_t>(source, target, count);
  }
  for (Index i = 0; i < count; ++i) {
    const float value = from == Dtype::int8 ? read_word<std::int8_t>(source + i)
                                            : load_float(from, source + i * item_size(from));
    if (std::isfinite(value) && std::abs(value) >= kHalfOverflow) {
      fail(Status::invalid_file, "the value {} overflows float16", value);
    }
    write_word(target + 2 * i, to_bits(Half(value)));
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
  if (dtype == Dtype::float32) return read_word<float>(element);
  const auto bits = read_word<std::uint16_t>(element);
  return dtype == Dtype::float16 ? float{from_bits(bits)}
                                 : bit_cast<float>(std::uint32_t{bits} << 16);
}

float peak(Dtype dtype, const std::uint8_t* elements, Index count) {
  std::uint8_t largest[4];
  write_word<std::int32_t>(largest, dtype == Dtype::float32
                                        ? largest_magnitude<std::int32_t>(elements, count)
                                        : largest_magnitude<std::int16_t>(elements, count));
  return load_float(dtype, largest);
}

bool can_cast(Dtype from, Dtype to) {
  if (from == to) return true;
  if (to == Dtype::int64) return from == Dtype::float32 || from == Dtype::uint64;
  return is_float(from) && (to == Dtype::float16 || to == Dtype::float32 || to == Dtype::int8);
}

void cast(Dtype from, const std::uint8_t* source, Dtype to, std::uint8_t* target, Index count) {
  const Index item = item_size(from);
  if (from == to || from == Dtype::uint64) {
    std::memcpy(target, source, count * item);
  } else if (to == Dtype::float16) {
    cast_to_half(from, source, target, count);
  } else if (to == Dtype::float32) {
    for (Index i = 0; i < count; ++i)
      write_word(target + i * 4, load_float(from, source + i * item));
  } else if (to == Dtype::int8) {
    for (Index i = 0; i < count; ++i) target[i] = to_int8(load_float(from, source + i * item));
  } else {
    for (Index i = 0; i < count; ++i) {
      write_word(target + i * 8, make_deq_scale(read_word<float>(source + i * item)));
    }
  }
}

}  // namespace linsparse::files::checkpoint
