// The kernels that turn sums into float16.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/multiplier.h"

namespace linsparse::kernels {

/// What a strip's output columns need, with the numerics' effect on each word already applied.
struct Columns {
  std::int32_t bias[kSumStride];
  std::uint32_t multiplier[kSumStride];  ///< float32 bits.
  std::uint8_t shift[kSumStride];        ///< 0 where the MCB bit is clear or ignored.
  std::uint32_t largest_bias;            ///< In magnitude.
  std::int16_t count;
  bool any_shift;
};

/// How an accumulator is cut to 16 significant bits: `Accumulator`'s values, in their order.
enum class Cut : std::uint8_t { none, ties_to_even, toward_zero, ties_upward };

struct Rounding {
  bool saturate_int32;
  bool saturate_float16;
  bool may_give_nan;
  Cut cut;
};

struct Dequantizer {
  void (*add_bias)(std::int32_t* sums, int rows, const Columns& columns, Rounding rounding);
  /// Adds the bias too, and writes float16 bits. The floating-point mode must be the default one.
  void (*dequantize)(const std::int32_t* sums, int rows, const Columns& columns, Rounding rounding,
                     std::uint16_t* out, std::ptrdiff_t out_stride);
};

extern const Dequantizer kPortableDequantizer, kAvx2Dequantizer, kAvx512Dequantizer,
    kNeonDequantizer;

}  // namespace linsparse::kernels
