#include "fuzzing.h"
#include "linsparse/files/safetensors.h"
#include "support/arithmetic.h"

using namespace linsparse;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto read = [](const files::Blob& file, const std::string& name) {
    const files::Safetensors tensors(file, name);
    for (const auto& [key, entry] : tensors.entries()) fuzz::check_tensor(tensors.tensor(key));
    tensors.tensor("absent");
  };
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  fuzz::read_or_refuse(input, read);

  const auto [header, values] = fuzz::split_at_zero(input);
  std::string length(8, '\0');
  write_word<std::uint64_t>(length.data(), header.size());
  fuzz::read_or_refuse(length + header + values, read);
  return 0;
}
