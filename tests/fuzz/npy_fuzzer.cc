#include "fuzzing.h"
#include "io/formats/npy.h"

using namespace linsparse;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto read = [](const files::Blob& file, const std::string& name) {
    fuzz::check_tensor(files::parse_npy(file, name));
  };
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  fuzz::read_or_refuse(input, read);

  const auto [header, values] = fuzz::split_at_zero(input);
  const std::string version_and_length{1, 0, static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8)};
  fuzz::read_or_refuse("\x93NUMPY" + version_and_length + header + values, read);
  return 0;
}
