#include "checkpoint/schema/families/decoder.h"

namespace linsparse::files::checkpoint {
namespace {

Json fill_llama_defaults(const Json& config) {
  return fill_decoder_defaults(config, R"({
    "max_position_embeddings": 2048, "bos_token_id": 1, "eos_token_id": 2, "pretraining_tp": 1,
    "attention_bias": false, "mlp_bias": false})");
}

Architecture build_llama(const Json& config) {
  Decoder decoder;
  decoder.mindie_loader = MindieLoader::llama;
  decoder.output_bias = config["attention_bias"].flag() || config["bias"].flag();
  decoder.qkv_bias = config["qkv_bias"].flag(decoder.output_bias);
  decoder.mlp_bias = config["mlp_bias"].flag();
  return decoder.build(config);
}

}  // namespace

extern const Family kLlama{"Llama", "LlamaForCausalLM", "llama", fill_llama_defaults, build_llama};

}  // namespace linsparse::files::checkpoint
