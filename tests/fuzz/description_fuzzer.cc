// A checkpoint's description and config: any JSON is read or refused, and what is written back
// reads the same.
#include "checkpoint/config.h"
#include "checkpoint/description.h"
#include "checkpoint/families/family.h"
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
    check_rewriting(last);
    check_rewriting(whole.decompressed());
    last.file_name();
  });
  fuzz::read_or_refuse(input, [](const files::Blob& file, const std::string& name) {
    using files::checkpoint::Config;
    const Config config = Config::parse(file.chars(), name);
    const Config again =
        Config::parse(config.without("quantization_config").to_json(), "rewritten");
    fuzz::require(!again.has("quantization_config"), "quantization_config is dropped");
    fuzz::require(again.architecture() == config.architecture(), "the architecture is kept");
    try {
      files::checkpoint::build_model(config);
    } catch (const Error& error) {
      fuzz::require(error.file() == files::checkpoint::kConfigName, "a wrong size names the file");
    }
  });
  return 0;
}
