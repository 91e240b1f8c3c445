// The gated delta rule. It always goes token by token: the usual form for a prompt, in chunks,
// would round differently from the steps that generate.
#include <algorithm>
#include <cmath>

#include "support/arithmetic.h"
#include "support/float_mode.h"
#include "support/parallel.h"
#include "support/scratch.h"
#include "transformer/dispatch.h"
#include "transformer/elementary.h"

namespace linsparse::transformer {
namespace {

constexpr double kL2NormEpsilon = 1e-6;
constexpr double kNanosecondsPerStateValue = 0.1;

void check_shapes(const DeltaRule& rule, const Heads<float>& state, const Heads<Half>& y) {
  const Heads<const Half>& k = rule.keys;
  const Heads<const Half>& v = rule.values;
  check_shape(k.batch == v.batch && k.tokens == v.tokens && k.heads > 0 && v.heads % k.heads == 0,
              "keys", "the values' batch and tokens, and a divisor of their number of heads");
  check_shape(has_shape(rule.queries, k.batch, k.heads, k.tokens, k.width), "queries",
              "the keys' shape");
  for (const HalfView& gates : {rule.a, rule.b}) {
    check_shape(gates.rows() == v.batch * v.tokens && gates.cols() == v.heads, "a and b",
                "one value for each token and value head");
  }
  check_shape(rule.a_log.size() == v.heads && rule.dt_bias.size() == v.heads, "A_log and dt_bias",
              "one value for each value head");
  check_shape(has_shape(state, v.batch, v.heads, k.width, v.width), "state",
              "the shape [batch, value heads, key width, value width]");
  check_shape(has_shape(y, v.batch, v.heads, v.tokens, v.width), "y", "the values' shape");
}

/// Widens x, and scales it to an L2 norm of `length`.
void scale_to(double length, const Half* x, Index width, const Kernels& kernels, float* scaled) {
  const double sum = kernels.sum_squares(bits(x), width);
  const auto factor = static_cast<float>(length / std::sqrt(sum + kL2NormEpsilon));
  kernels.widen(bits(x), 0, 1, width, {scaled, 0});
  for (Index i = 0; i < width; ++i) scaled[i] *= factor;
}

void run_head(const DeltaRule& rule, const Heads<float>& state, const Heads<Half>& y,
              const Kernels& kernels, Index sequence, Index head) {
  const Index key_width = rule.keys.width;
  const Index key_head = head / (y.heads / rule.keys.heads);
  const Index stride = round_up(std::max(key_width, y.width), kernels.panel);
  const Buffer<float> memory((4 + key_width) * stride);
  float* const query = memory.data();
  float* const key = query + stride;
  float* const value = key + stride;
  float* const output = value + stride;
  float* const padded_state = output + stride;
  for (Index row = 0; row < key_width; ++row) {
    float* const target = padded_state + row * stride;
    std::fill(std::copy_n(state.row(sequence, head, row), y.width, target), target + stride, 0.F);
  }

  const double rate = exponential(rule.a_log[head]);
  const double query_length = 1 / std::sqrt(static_cast<double>(key_width));
  for (Index token = 0; token < y.tokens; ++token) {
    scale_to(query_length, rule.queries.row(sequence, key_head, token), key_width, kernels, query);
    scale_to(1, rule.keys.row(sequence, key_head, token), key_width, kernels, key);
    kernels.widen(bits(rule.values.row(sequence, head, token)), 0, 1, y.width, {value, 0});
    const Index row = sequence * y.tokens + token;
    const float time_step = static_cast<float>(rule.a(row, head)) + rule.dt_bias[head];
    const auto decay = static_cast<float>(exponential(-rate * softplus(time_step)));
    Half beta;
    kernels.sigmoid(bits(&rule.b(row, head)), nullptr, 1, bits(&beta));
    kernels.delta_step({query, key, value, decay, static_cast<float>(beta)}, {padded_state, stride},
                       key_width, y.width, output);
    kernels.narrow(output, 1, y.width, bits(y.row(sequence, head, token)));
  }

  for (Index row = 0; row < key_width; ++row) {
    std::copy_n(padded_state + row * stride, y.width, state.row(sequence, head, row));
  }
}

}  // namespace

void run_delta_rule(const DeltaRule& rule, const Heads<float>& state, const Heads<Half>& y,
                    const Options& options) {
  check_shapes(rule, state, y);
  const Kernels& kernels = select_kernels(options);
  const Index tasks = y.batch * y.heads;
  const double nanoseconds =
      kNanosecondsPerStateValue * static_cast<double>(tasks * y.tokens * rule.keys.width * y.width);
  parallel_for(tasks, thread_count(options.threads, tasks, nanoseconds), [&](Index task, int) {
    const DefaultFloatMode mode;
    run_head(rule, state, y, kernels, task / y.heads, task % y.heads);
  });
}

}  // namespace linsparse::transformer
