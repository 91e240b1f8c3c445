// The text model that the families have in common, and the few ways in which they vary it.
#pragma once

#include "checkpoint/families/family.h"

namespace linsparse::files::checkpoint {

struct Decoder {
  Dialect dialect = Dialect::llama;
  std::string prefix = "model.";
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool head_norms = false;  ///< `q_norm` and `k_norm`.
  bool has_own_head_dim = false;

  /// Takes its sizes from `text_config`, if there is one.
  Model build(const Config& config) const;
};

}  // namespace linsparse::files::checkpoint
