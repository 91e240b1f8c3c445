// What the codec's fuzzers share: a shape, and every decoder's verdict on a compressed weight.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fuzzing.h"
#include "linsparse/decompress.h"
#include "linsparse/reference.h"

namespace linsparse::fuzz {

/// n and k: mostly small, which is fast; otherwise up to four blocks, with repeated rows.
inline std::pair<Index, Index> consume_shape(FuzzedDataProvider& input) {
  const bool large = input.ConsumeIntegral<std::uint8_t>() >= 240;
  return {input.ConsumeIntegralInRange<Index>(1, large ? 256 : 32),
          input.ConsumeIntegralInRange<Index>(1, large ? 512 : 300)};
}

struct Verdict {
  Status status = Status::ok;
  std::string message;
  std::vector<std::int8_t> dense;

  /// Such as "weight: block 3". The reference words the rest in its own way.
  std::string place() const {
    const std::size_t block = message.find(": block ");
    return block == std::string::npos ? message
                                      : message.substr(0, message.find_first_of(",:", block + 1));
  }
};

template <class Decode>
Verdict verdict_of(const CompressedView& compressed, const Decode& decode) {
  std::vector<std::int8_t> dense(compressed.n * compressed.k, 0x55);
  try {
    decode(MatrixView<std::int8_t>(dense.data(), compressed.n, compressed.k));
  } catch (const Error& error) {
    return {error.status(), error.what(), {}};
  }
  return {Status::ok, "", std::move(dense)};
}

/// Requires every kernel set to agree with the reference, and returns the reference's verdict.
inline Verdict agreed_verdict(const CompressedView& compressed) {
  Verdict expected =
      verdict_of(compressed, [&](auto dense) { reference::decompress(compressed, dense); });
  std::vector<std::string> messages;
  for (const std::string& kernels : available_kernels()) {
    Options options;
    options.kernels = kernels;
    options.threads = 1;
    const Verdict found =
        verdict_of(compressed, [&](auto dense) { decompress(compressed, dense, options); });
    require(found.status == expected.status && found.place() == expected.place(),
            kernels + " says \"" + found.message + "\" like \"" + expected.message + "\"");
    require(found.dense == expected.dense, kernels + " gives the reference's bytes");
    messages.push_back(found.message);
    require(found.message == messages[0], kernels + " gives the same message as the others");
  }
  return expected;
}

}  // namespace linsparse::fuzz
