#include "transformer/decoder_layer.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "support/parallel.h"
#include "support/scratch.h"
#include "transformer/dispatch.h"

namespace linsparse::transformer {
namespace {

/// A smaller product is not worth splitting between threads.
constexpr Index kFewProducts = Index{2} << 20;
/// In a model, weights come from memory and not from the cache.
constexpr double kNanosecondsPerWeight = 0.1;

/// A row-major matrix that is not cleared first.
struct Temporary {
  Temporary() = default;
  Temporary(Index rows, Index cols) : buffer(rows * cols), view(buffer.data(), rows, cols) {}

  /// With a row for each head of each token.
  MatrixView<Half> by_head(Index width) const {
    return {view.data(), view.rows() * (view.cols() / width), width};
  }

  Heads<Half> as_heads(Index batch, Index width) const {
    const Index tokens = view.rows() / batch, cols = view.cols();
    return {view.data(), batch, cols / width, tokens, width, tokens * cols, width, cols};
  }

  Buffer<Half> buffer;
  MatrixView<Half> view;
};

Heads<const Half> read_only(const Heads<Half>& x) {
  return {x.data,  x.batch,        x.heads,       x.tokens,
          x.width, x.batch_stride, x.head_stride, x.token_stride};
}

/// Copies the new tokens to the end of the cache.
void append(const Heads<Half>& fresh, const Heads<Half>& cache) {
  const Index past = cache.tokens - fresh.tokens;
  check_shape(past >= 0 && has_shape(cache, fresh.batch, fresh.heads, cache.tokens, fresh.width),
              "cache", "the layer's key-value heads, and room for the new tokens");
  for (Index sequence = 0; sequence < fresh.batch; ++sequence) {
    for (Index head = 0; head < fresh.heads; ++head) {
      for (Index token = 0; token < fresh.tokens; ++token) {
        std::copy_n(fresh.row(sequence, head, token), fresh.width,
                    cache.row(sequence, head, past + token));
      }
    }
  }
}

/// One call of `DecoderLayer::run`.
class Pass {
 public:
  Pass(const DecoderLayer& layer, const Context& context, const Options& options)
      : layer_(layer), context_(context), options_(options) {}

  bool run(HalfView x, MatrixView<Half> y) {
    const Temporary normed(x.rows(), x.cols());
    normalize(x, layer_.input_norm, normed.view);
    add(x, attention(normed.view).view, y, options_);
    normalize(y, layer_.post_attention_norm, normed.view);
    add(y, mlp(normed.view).view, y, options_);
    return is_finite_;
  }

 private:
  Temporary attention(HalfView x) {
    const Index batch = context_.keys.batch, width = context_.keys.width;
    const auto [q, k, v] = project_all<3>(x, {&layer_.q_proj, &layer_.k_proj, &layer_.v_proj});
    normalize_and_rotate(q, layer_.q_norm);
    normalize_and_rotate(k, layer_.k_norm);
    append(k.as_heads(batch, width), context_.keys);
    append(v.as_heads(batch, width), context_.values);
    const Temporary mixed(q.view.rows(), q.view.cols());
    attend({read_only(q.as_heads(batch, width)), read_only(context_.keys),
            read_only(context_.values), context_.mask, /*causal=*/true, layer_.attention_scale},
           mixed.as_heads(batch, width), options_);
    return project(mixed.view, layer_.o_proj, options_.threads);
  }

  Temporary mlp(HalfView x) {
    const auto [gate, up] = project_all<2>(x, {&layer_.gate_proj, &layer_.up_proj});
    activate(Activation::silu, gate.view, up.view, gate.view, options_);
    return project(gate.view, layer_.down_proj, options_.threads);
  }

  void normalize_and_rotate(const Temporary& y, const std::optional<Norm>& norm) {
    const Index width = context_.keys.width;
    check_shape(y.view.cols() % width == 0, "cache", "the width of the layer's heads");
    const MatrixView<Half> heads = y.by_head(width);
    if (norm) normalize(heads, *norm, heads);
    rotate(heads, y.view.cols() / width, context_.cosines, context_.sines, heads, options_);
  }

  /// Small layers run side by side, each on one thread. Large ones use all threads in turn.
  template <std::size_t Count>
  std::array<Temporary, Count> project_all(HalfView x,
                                           const std::array<const Linear*, Count>& linears) {
    const Index n = std::visit([](const auto& shard) { return shard.n(); }, linears[0]->at(0));
    const Index products = x.rows() * x.cols() * n;
    const int workers =
        products < kFewProducts
            ? thread_count(options_.threads, Count,
                           kNanosecondsPerWeight * 2 * static_cast<double>(products))
            : 1;
    std::array<Temporary, Count> outputs;
    parallel_for(Count, workers, [&](Index i, int) {
      outputs[i] = project(x, *linears[i], workers > 1 ? 1 : options_.threads);
    });
    return outputs;
  }

  /// Adds the ranks' float16 outputs in order.
  Temporary project(HalfView x, const Linear& linear, int threads) {
    Index first = 0;
    const auto run_rank = [&](const auto& shard) {
      check_shape(first + shard.k() <= x.cols(), "x", "the layer's width");
      Temporary y(x.rows(), shard.n());
      shard.run(x.block(0, first, x.rows(), shard.k()), y.view, threads);
      first += shard.k();
      return y;
    };
    Temporary sum = std::visit(run_rank, linear.at(0));
    for (std::size_t rank = 1; rank < linear.size(); ++rank) {
      add(sum.view, std::visit(run_rank, linear[rank]).view, sum.view, options_);
    }
    if (std::holds_alternative<HalfLayer>(linear[0]) && !is_finite(sum.view)) is_finite_ = false;
    return sum;
  }

  void normalize(HalfView x, const Norm& norm, MatrixView<Half> y) {
    rms_norm(x, norm, y, options_);
    if (!is_finite(y)) is_finite_ = false;
  }

  const DecoderLayer& layer_;
  const Context& context_;
  const Options& options_;
  std::atomic<bool> is_finite_{true};
};

}  // namespace

bool DecoderLayer::run(HalfView x, const Context& context, MatrixView<Half> y,
                       const Options& options) const {
  const Heads<Half>& keys = context.keys;
  check_shape(keys.width > 0 && keys.batch > 0 && x.rows() % keys.batch == 0, "cache", "x's batch");
  return Pass(*this, context, options).run(x, y);
}

}  // namespace linsparse::transformer
