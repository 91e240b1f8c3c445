// The float operations between a transformer's linear layers, for `linsparse.torch`.
//
// Each gives the same bits on every CPU, kernel set and thread count, and a token's result does not
// depend on which other tokens share the call. Three rules see to that:
//
// - Only IEEE 754's +, −, ×, ÷ and √ are used. The C library's exp and sin differ between machines.
// - Every sum has a fixed order, or is a sum of integers.
// - A multiply-add is fused only where the product is exact, so that fusing changes nothing.
//
// The arithmetic is float32, and each result is rounded to float16 once. The elements of a row must
// be adjacent in memory. A shape that does not fit throws an `Error`. Where y is a matrix, it may
// be one of the inputs.
#pragma once

#include <cstdint>

#include "linsparse/matrix.h"
#include "linsparse/options.h"
#include "linsparse/quantize.h"

namespace linsparse::transformer {

/// A tensor of shape `[batch, heads, tokens, width]`. Strides count elements.
template <class T>
struct Heads {
  T* row(Index sequence, Index head, Index token) const {
    return data + sequence * batch_stride + head * head_stride + token * token_stride;
  }

  T* data = nullptr;
  Index batch = 0, heads = 0, tokens = 0, width = 0;
  Index batch_stride = 0, head_stride = 0, token_stride = 0;
};

struct Norm {
  Span<const Half> weight;
  Span<const Half> bias;  ///< Empty for none.
  double epsilon = 0;
  /// vllm-ascend rounds to float16 before it adds the bias. MindIE does not.
  Runtime runtime = Runtime::vllm;
};

/// y = x / √(mean(x²) + epsilon) · weight + bias, for each row.
void rms_norm(HalfView x, const Norm& norm, MatrixView<Half> y, const Options& options);

enum class Activation { silu, sigmoid };

/// y = activation(x) · factors. Without rows, `factors` counts as 1.
void activate(Activation activation, HalfView x, HalfView factors, MatrixView<Half> y,
              const Options& options);

/// The rotary position embedding. x has `heads` rows for each token, and the tables have one, which
/// every sequence of a batch may share. Columns past the tables' width are copied.
void rotate(HalfView x, Index heads, HalfView cosines, HalfView sines, MatrixView<Half> y,
            const Options& options);

/// y = a + b.
void add(HalfView a, HalfView b, MatrixView<Half> y, const Options& options);

/// Whether x holds neither NaN nor infinity.
bool is_finite(HalfView x);

struct Attention {
  Heads<const Half> queries;
  /// Consecutive query heads share one head of these.
  Heads<const Half> keys, values;
  /// `[batch, heads, queries, keys]`: not 0 where a query sees a key. Without data, it sees all.
  Heads<const std::uint8_t> mask;
  /// Limits query i to keys 0 to i. It does not apply with a mask, or to a single query, which is
  /// taken to follow all the keys. These are Transformers' rules.
  bool causal = false;
  float scale = 1;
};

/// y = softmax(scale · queries · keysᵀ) · values. A query that sees no key gives zeros.
void attend(const Attention& attention, const Heads<Half>& y, const Options& options);

/// The inputs of Qwen3.5's linear attention, after its convolution.
struct DeltaRule {
  /// Consecutive value heads share one head of these.
  Heads<const Half> queries, keys;
  Heads<const Half> values;
  /// `[batch · tokens, value heads]`: the outputs of `in_proj_a` and `in_proj_b`.
  HalfView a, b;
  /// One for each value head.
  Span<const float> a_log, dt_bias;
};

/// Runs the gated delta rule token by token, and updates `state`, which is
/// `[batch, value heads, key width, value width]`.
void run_delta_rule(const DeltaRule& rule, const Heads<float>& state, const Heads<Half>& y,
                    const Options& options);

}  // namespace linsparse::transformer
