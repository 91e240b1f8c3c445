// A checkpoint's description and config: any JSON is read or refused, and what is written back
// reads the same.
#include "checkpoint/config.h"
#include "checkpoint/description.h"
#include "fuzzing.h"

using namespace linsparse;
using files::checkpoint::Description;

namespace {

void check_rewriting(const Description& description) {
  const std::string written = description.to_json();
  // Under another name, so that a refusal here is not taken for a refusal of the input.
  const Description again = Description::parse(written, "rewritten");
  fuzz::require(again.to_json() == written, "rewriting twice changes nothing");
  fuzz::require(again.labelled_keys() == description.labelled_keys(), "the keys are kept");
  for (const std::string& key : again.labelled_keys()) {
    fuzz::require(again.label(key) == description.label(key), "the labels are kept");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  fuzz::read_or_refuse(input, [](const files::Blob& file, const std::string& name) {
    const Description whole = Description::parse(file.chars(), name);
    check_rewriting(whole);
    const Description last = whole.of_rank(std::max(whole.nested_ranks() - 1, 0));
    last.outdim("a");
    check_rewriting(last.compressed({"a"}, files::checkpoint::compressed_label(last.quant_type())));
    check_rewriting(whole.decompressed());
    fuzz::require(last.for_vllm().has_version(), "vllm-ascend gets a version");
  });
  fuzz::read_or_refuse(input, [](const files::Blob& file, const std::string& name) {
    const files::checkpoint::Config config = files::checkpoint::parse_config(file.chars(), name);
    const files::checkpoint::Config again =
        files::checkpoint::parse_config(config.vllm_json, "rewritten");
    fuzz::require(!again.has_quantization_config, "quantization_config is dropped");
    fuzz::require(again.hidden_size == config.hidden_size && again.layers == config.layers &&
                      again.head_dim == config.head_dim,
                  "the sizes are kept");
  });
  return 0;
}
