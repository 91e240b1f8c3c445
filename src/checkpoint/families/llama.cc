#include "checkpoint/families/decoder.h"

namespace linsparse::files::checkpoint {
namespace {

Model build_llama(const Config& config) {
  Decoder decoder;
  decoder.output_bias = config.flag("attention_bias") || config.flag("bias");
  decoder.qkv_bias = config.flag("qkv_bias", decoder.output_bias);
  decoder.mlp_bias = config.flag("mlp_bias");
  return decoder.build(config);
}

}  // namespace

extern const Family kLlama{"Llama", "LlamaForCausalLM", "llama", build_llama};

}  // namespace linsparse::files::checkpoint
