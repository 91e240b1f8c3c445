// The kernels that turn float16 activations into int8.
#pragma once

#include <cstddef>
#include <cstdint>

namespace linsparse::kernels {

enum class Formula {
  multiply_in_float32,  ///< float32(x · factor + offset)
  multiply_in_float16,  ///< float16(float16(x · factor) + offset)
  divide_in_float16,    ///< float16(float16(x / factor) + offset)
};

/// `factors` and `offsets` have one value for each column, and are padded to a multiple of 16.
struct Scaling {
  Formula formula;
  const float* factors;
  const float* offsets;
};

struct Quantizer {
  /// Takes float16 bits, and returns false if any is NaN. The floating-point mode must be the
  /// default one.
  bool (*quantize)(const std::uint16_t* x, int count, const Scaling& scaling, std::int8_t* out);
};

extern const Quantizer kPortableQuantizer, kAvx2Quantizer, kAvx512Quantizer, kNeonQuantizer;

}  // namespace linsparse::kernels
