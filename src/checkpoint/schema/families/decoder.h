// The language model that the families have in common, and the few ways in which they vary it.
#pragma once

#include "checkpoint/schema/architecture.h"

namespace linsparse::files::checkpoint {

/// Fills in the family's `defaults`, which are JSON text, then those that all families share, and
/// then those that follow from other keys. A model's own sizes have no default.
Json fill_decoder_defaults(const Json& text, const char* defaults);

/// For Qwen2 and Qwen3, whose window counts only with `use_sliding_window`.
Json fill_sliding_window(const Json& text);

struct Decoder {
  std::string prefix = "model.";
  MindieLoader mindie_loader = MindieLoader::none;
  bool is_qwen3 = false;  ///< Also adds `q_norm` and `k_norm`.
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool has_gated_queries = false;  ///< `q_proj` has a head's gate below each head's query.
  bool norms_add_one = false;      ///< Norms multiply by 1 + weight, and are never smoothed.

  /// The whole model, if every layer has ordinary attention.
  Architecture build(const Json& config) const;

  // The steps of `build`. `layer` is such as "model.layers.0.".
  Architecture begin(const Json& config) const;
  std::vector<std::string> layers(const Json& config) const;
  void add_attention(Architecture& model, const std::string& layer) const;
  void add_mlp(Architecture& model, const std::string& layer) const;
  void add_head(Architecture& model) const;

  Module norm(std::string name, Index size, std::vector<std::string> feeds = {}) const;
};

}  // namespace linsparse::files::checkpoint
