#include "fuzzing.h"
#include "io/formats/dump.h"

using namespace linsparse;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  fuzz::read_or_refuse(input, [](const files::Blob& file, const std::string& name) {
    const bool recognised = files::is_dump(file);
    const files::DumpFile dump = files::parse_dump(file, name);
    fuzz::require(recognised, "a dump is never taken for raw bytes");
    if (!dump.reference.empty()) return;
    fuzz::check_tensor(dump.tensor);
    fuzz::require(dump.tensor.shape() == dump.shape, "the tensor has the header's shape");
  });
  return 0;
}
