#include "checkpoint/schema/families/decoder.h"

namespace linsparse::files::checkpoint {
namespace {

Json fill_qwen3_defaults(const Json& config) {
  return fill_sliding_window(
      fill_decoder_defaults(config, R"({"head_dim": 128, "attention_bias": false})"));
}

Architecture build_qwen3(const Json& config) {
  Decoder decoder;
  decoder.mindie_loader = MindieLoader::qwen;
  decoder.is_qwen3 = true;
  decoder.qkv_bias = config["attention_bias"].flag();
  return decoder.build(config);
}

}  // namespace

extern const Family kQwen3{"Qwen3", "Qwen3ForCausalLM", "qwen3", fill_qwen3_defaults, build_qwen3};

}  // namespace linsparse::files::checkpoint
