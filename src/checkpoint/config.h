// What config.json says about a model's shapes.
#pragma once

#include <string>
#include <string_view>

#include "linsparse/view.h"

namespace linsparse::files::checkpoint {

inline constexpr std::string_view kConfigName = "config.json";
inline constexpr Index kMaxConfigSize = Index{1} << 24;
inline constexpr Index kMaxLayers = 1024;

/// A size that the file does not give as a whole number within these limits is 0.
struct Config {
  std::string architecture;  ///< The first of `architectures`, or else `model_type`.
  Index hidden_size = 0;
  Index intermediate_size = 0;
  Index vocab_size = 0;
  Index layers = 0;
  Index heads = 0;
  Index kv_heads = 0;
  Index head_dim = 0;
  bool tied_embeddings = false;
  bool attention_bias = false;
  bool mlp_bias = false;
  bool has_quantization_config = false;
  std::string quant_method;  ///< Such as "gptq", for models that Ascend's tools did not quantise.
  std::string vllm_json;     ///< The whole file, less `quantization_config`.
};

/// Throws unless `bytes` hold a JSON object. Errors call it `source`.
Config parse_config(std::string_view bytes, const std::string& source);

/// Throws if a size is 0, naming its key.
void check_sizes(const Config& config);

}  // namespace linsparse::files::checkpoint
