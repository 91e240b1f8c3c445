// What the fuzzers share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/formats/dtypes.h"
#include "linsparse/files/tensor.h"
#include "support/printable.h"

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace linsparse::fuzz {

inline void require(bool holds, std::string_view claim) {
  if (holds) return;
  std::fprintf(stderr, "false: %s\n", printable(claim).c_str());
  std::abort();
}

/// A copy with nothing after it, so that ASan sees any read past the end.
inline files::Blob exact_copy(std::string_view bytes) {
  return files::Blob::adopt(std::vector<char>(bytes.begin(), bytes.end()));
}

/// The input before and after its first zero byte. A fuzzer that takes the first part as a header
/// and writes its length itself keeps that length right through every mutation.
inline std::pair<std::string, std::string> split_at_zero(std::string_view input) {
  const std::size_t zero = input.find('\0');
  return {std::string(input.substr(0, zero)),
          zero == std::string_view::npos ? "" : std::string(input.substr(zero + 1))};
}

/// `read(file, name)` may succeed, or throw an `Error` that names the file and is safe to print.
template <class Read>
void read_or_refuse(std::string_view file, const Read& read) {
  const std::string name = "fuzzed";
  try {
    read(exact_copy(file), name);
  } catch (const Error& error) {
    const std::string message = error.what();
    require(error.file() == name, "names the file: " + message);
    require(printable(message) == message, "is safe to print: " + message);
    require(message.size() < 4096, "is short: " + message);
  }
}

inline void check_tensor(const files::Tensor& tensor) {
  const auto address = reinterpret_cast<Index>(tensor.bytes().data());
  require(address % item_size(tensor.dtype()) == 0, "the tensor is aligned");
  Index bits = item_bits(tensor.dtype());
  for (const Index extent : tensor.shape()) bits *= extent;
  require(8 * exact_copy(tensor.bytes().chars()).size() == bits, "the bytes fill the shape");
}

}  // namespace linsparse::fuzz
