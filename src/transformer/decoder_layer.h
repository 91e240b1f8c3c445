// A whole decoder layer of Llama, Qwen2 or Qwen3 in one call.
//
// `linsparse.torch` has the same steps as modules, for hooks to watch. This is for when none does:
// each layer's weights push Python out of the CPU's caches, which makes its calls dear.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "linsparse/half_layer.h"
#include "linsparse/layer.h"
#include "transformer/transformer.h"

namespace linsparse::transformer {

/// One layer or, if it is row-parallel, one for each rank's columns.
using Linear = std::vector<std::variant<Layer, HalfLayer>>;

/// What a layer needs to know of the tokens' positions, and of those that came before.
struct Context {
  HalfView cosines, sines;
  /// The cache, with room at its end for the new tokens, which the layer fills.
  Heads<Half> keys, values;
  /// As in `Attention`.
  Heads<const std::uint8_t> mask;
};

struct DecoderLayer {
  /// x and y are `[batch · tokens, hidden]`. Returns false, and leaves y undefined, if a norm or a
  /// float16 layer gives NaN or infinity.
  [[nodiscard]] bool run(HalfView x, const Context& context, MatrixView<Half> y,
                         const Options& options) const;

  Linear q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj;
  Norm input_norm, post_attention_norm;
  std::optional<Norm> q_norm, k_norm;
  float attention_scale = 1;
};

}  // namespace linsparse::transformer
