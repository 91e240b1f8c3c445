#include "checkpoint/families/decoder.h"

namespace linsparse::files::checkpoint {
namespace {

Model build_qwen2(const Config& config) {
  Decoder decoder;
  decoder.dialect = Dialect::qwen;
  decoder.qkv_bias = true;
  return decoder.build(config);
}

}  // namespace

extern const Family kQwen2{"Qwen2", "Qwen2ForCausalLM", "qwen2", build_qwen2};

}  // namespace linsparse::files::checkpoint
