// Decoding and checking one coded stream (docs/format.md, "Coded streams").
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/kernels.h"

namespace linsparse::codec {

/// Decodes `size` bytes to `out`, which has `format::Streams::kSlack` more to spare, with the help
/// of `kernel` unless that is null. `stored` is the stream's first stored byte, and `stored_size`
/// its share of the block's. Returns the place and nature of the first fault, if there is one.
std::optional<std::string> decode_stream(const std::uint8_t* stored, int stored_size,
                                         std::uint8_t* out, int size,
                                         const kernels::Decoder* kernel);

}  // namespace linsparse::codec
