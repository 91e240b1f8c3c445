// Decoding and checking one coded stream (docs/format.md, "Coded streams").
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/kernels.h"

namespace linsparse::codec {

struct StreamFault {
  std::string part;  ///< Such as "header" or "packet 17".
  std::string cause;
};

/// Decodes a stream to `out`, which has `format::Streams::kSlack` bytes to spare, with the help of
/// `kernel` unless that is null. Returns the first fault, if there is one.
std::optional<StreamFault> decode_stream(const kernels::StoredStream& stream, std::uint8_t* out,
                                         const kernels::Decoder* kernel);

}  // namespace linsparse::codec
