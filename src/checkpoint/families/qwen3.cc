#include "checkpoint/families/decoder.h"

namespace linsparse::files::checkpoint {
namespace {

Model build_qwen3(const Config& config) {
  Decoder decoder;
  decoder.dialect = Dialect::qwen;
  decoder.qkv_bias = config.flag("attention_bias");
  decoder.head_norms = true;
  decoder.has_own_head_dim = true;
  return decoder.build(config);
}

}  // namespace

extern const Family kQwen3{"Qwen3", "Qwen3ForCausalLM", "qwen3", build_qwen3};

}  // namespace linsparse::files::checkpoint
