// Making the operator's int8 x from float16 activations, as the runtimes do on the card. It is
// q = round(x / scale + offset), saturated, but each runtime rounds in its own places. The formulas
// were read in their source; no device has checked them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "linsparse/matrix.h"
#include "linsparse/options.h"

namespace linsparse {

/// With r = float16(1 / scale), the value that is clamped and rounded to nearest even is:
enum class Runtime {
  vllm,    ///< float32(x · r + offset).
  mindie,  ///< float16(float16(x · r) + offset); with a scale for each column, x / scale for x · r.
};

/// Names as spelled in the enum. Parsing another name throws.
std::string_view name(Runtime runtime);
Runtime parse_runtime(std::string_view name);

/// A layer's `input_scale` and `input_offset`: one value, or one for each column of x.
struct Quantization {
  std::vector<Half> scale;               ///< Positive and finite, and so is r where it is used.
  std::vector<std::int8_t> offset = {};  ///< None means 0.
  Runtime runtime = Runtime::vllm;
};

using HalfView = MatrixView<const Half>;

/// Fills `output`, which has x's shape. Infinity saturates and NaN is refused. After a throw the
/// output's values mean nothing.
void quantize(HalfView x, const Quantization& quantization, MatrixView<std::int8_t> output,
              const Options& options = {});

inline Int8Matrix quantize(HalfView x, const Quantization& quantization,
                           const Options& options = {}) {
  return detail::filled<std::int8_t>(
      "x", x.rows(), x.cols(), [&](auto output) { quantize(x, quantization, output, options); });
}

namespace reference {

/// The same in slow, plain code: the oracle.
void quantize(HalfView x, const Quantization& quantization, MatrixView<std::int8_t> output);

inline Int8Matrix quantize(HalfView x, const Quantization& quantization) {
  return detail::filled<std::int8_t>(
      "x", x.rows(), x.cols(), [&](auto output) { reference::quantize(x, quantization, output); });
}

}  // namespace reference
}  // namespace linsparse
