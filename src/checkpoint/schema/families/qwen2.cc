#include "checkpoint/schema/families/decoder.h"

namespace linsparse::files::checkpoint {
namespace {

Json fill_qwen2_defaults(const Json& config) {
  return fill_sliding_window(fill_decoder_defaults(config, "{}"));
}

Architecture build_qwen2(const Json& config) {
  Decoder decoder;
  decoder.mindie_loader = MindieLoader::qwen;
  decoder.qkv_bias = true;
  return decoder.build(config);
}

}  // namespace

extern const Family kQwen2{"Qwen2", "Qwen2ForCausalLM", "qwen2", fill_qwen2_defaults, build_qwen2};

}  // namespace linsparse::files::checkpoint
