#include "fuzzing.h"
#include "io/formats/json_document.h"

using namespace linsparse;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  fuzz::read_or_refuse(input, [](const files::Blob& file, const std::string& name) {
    const std::string written = files::json_text(files::parse_json_document(file.chars(), name));
    // Under another name, so that a refusal here is not taken for a refusal of the input.
    const rapidjson::Document again = files::parse_json_document(written, "rewritten");
    fuzz::require(files::json_text(again) == written, "rewriting twice changes nothing");
  });
  return 0;
}
