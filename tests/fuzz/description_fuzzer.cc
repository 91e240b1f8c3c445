// A checkpoint's description and config: any JSON is read or refused, and what is written back
// reads the same.
#include "checkpoint/schema/description.h"
#include "checkpoint/verify/checks.h"
#include "fuzzing.h"

using namespace linsparse;
using namespace linsparse::files::checkpoint;

namespace {

void check_rewriting(const Description& description) {
  const std::string written = description.to_json();
  // Under another name, so that a refusal here is not taken for a refusal of the input.
  const Description again(Json::parse(written, "rewritten"));
  fuzz::require(again.to_json() == written, "rewriting twice changes nothing");
  fuzz::require(again.tensors() == description.tensors(), "the keys are kept");
  for (const TensorName& key : again.tensors()) {
    fuzz::require(again.word(key) == description.word(key), "the labels are kept");
  }
}

void check_as_description(const Json& json) {
  const Description whole(json);
  check_rewriting(whole);
  check_rewriting(Description(whole.nested(0)));
  check_rewriting(whole.decompressed());
  whole.file_name();
  whole.mentioned_paths();
}

void check_as_config(const Json& config) {
  const Json again = Json::parse(config.without("quantization_config").text(), "rewritten");
  fuzz::require(!again["quantization_config"], "quantization_config is dropped");
  fuzz::require(meaningful_differences(config, again).empty(), "all else is kept");
  try {
    const Architecture architecture = build_architecture(config);
    Findings findings;
    if (architecture.is_known()) check_config(architecture, findings);
  } catch (const Error& error) {
    fuzz::require(error.file() == kConfigName, "a wrong size names the file");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  fuzz::read_or_refuse(input, [](const files::Blob& file, const std::string& name) {
    const Json json = Json::parse(file.chars(), name);
    if (!json.is_object()) return;
    check_as_description(json);
    check_as_config(json);
  });
  return 0;
}
