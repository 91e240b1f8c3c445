// The interface between the operations and the code for one instruction set. The rules of
// kernels/kernels.h hold here too, and the floating-point mode must be the default one.
#pragma once

#include <cstddef>
#include <cstdint>

namespace linsparse::kernels {

/// Rows of float32 in working memory. Each is padded to a whole number of panels.
struct FloatRows {
  float* data;
  std::ptrdiff_t stride;
};

/// One token of the gated delta rule, for one head.
struct DeltaStep {
  const float* query;
  const float* key;
  const float* value;
  float decay;
  float beta;
};

/// Each `std::uint16_t` is the bits of a float16.
struct TransformerKernels {
  using Bits = std::uint16_t;
  using Count = std::ptrdiff_t;

  /// The columns that `multiply` and `delta_step` work on at a time.
  int panel;

  /// Converts `rows` rows, and fills up their last panel with zeros.
  void (*widen)(const Bits* x, Count stride, Count rows, Count cols, FloatRows y);
  /// y = x / divisor.
  void (*narrow)(const float* x, float divisor, Count count, Bits* y);

  /// Adds column c to partial sum c mod 16, and then those in order.
  float (*sum_squares)(const Bits* x, Count count);
  /// y = x · factor · weight + bias. `bias` may be null.
  void (*normalize)(const Bits* x, float factor, const Bits* weight, const Bits* bias,
                    bool round_before_bias, Count count, Bits* y);

  /// y = silu(x) · factors, and the same for the sigmoid. `factors` may be null.
  void (*silu)(const Bits* x, const Bits* factors, Count count, Bits* y);
  void (*sigmoid)(const Bits* x, const Bits* factors, Count count, Bits* y);

  void (*add)(const Bits* a, const Bits* b, Count count, Bits* y);

  /// Turns each pair of x[i] and x[pairs + i].
  void (*rotate)(const Bits* x, const Bits* cosines, const Bits* sines, Count pairs, Bits* y);

  /// From `[panel, cols]` to `[cols, panel]`.
  void (*transpose)(FloatRows x, Count cols, FloatRows y);
  /// Adds `a[rows, depth]` · `b[depth, panel]` to `sums`, in the order of depth. Every product must
  /// be exact in float32.
  void (*multiply)(FloatRows a, FloatRows b, Count rows, Count depth, FloatRows sums);
  /// Replaces scores by softmax's weights before their division by the total, which it returns.
  /// Hidden keys have the score −∞. The total is 0 if all do, and NaN if a score is NaN or +∞.
  float (*weigh)(float* scores, Count padded_count, float scale);

  /// Updates `state[key_width, value_width]`, and writes the head's output.
  void (*delta_step)(const DeltaStep& step, FloatRows state, Count key_width, Count value_width,
                     float* output);
};

extern const TransformerKernels kPortableTransformer, kAvx2Transformer, kAvx512Transformer,
    kNeonTransformer;

}  // namespace linsparse::kernels
