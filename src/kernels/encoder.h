// The kernels that encode a stream.
#pragma once

#include <cstdint>

#include "format/codes.h"
#include "format/streams.h"
#include "kernels/rows.h"

namespace linsparse::kernels {

struct CodeBook {
  format::Code codes[256];  ///< For a single copy of each byte value.
  std::uint8_t run_value;   ///< The dictionary's first entry.
};

/// The most packets that a stream takes: all literals, five to a packet, and the end mark.
constexpr int kMaxPackets = format::kMaxStreamBytes / 5 + 2;

struct Encoder {
  /// Adds to `counts`, which has 256 entries, how often each value occurs in a stream.
  void (*count_values)(const std::uint8_t* bytes, int size, std::uint32_t* counts);
  /// Writes the packets for `size` bytes, and returns their length in bytes up to the end mark's
  /// last bit. It reads up to 64 bytes past the stream's end, and prefetches `upcoming`.
  using Encode = int (*)(const std::uint8_t* bytes, int size, const CodeBook& book, Rows upcoming,
                         std::uint64_t* packets);
  Encode low_sparse;
  Encode high_sparse;
  format::Checksum (*checksum)(const std::uint8_t* bytes, int size);
};

extern const Encoder kPortableEncoder, kAvx2Encoder, kAvx512Encoder;

}  // namespace linsparse::kernels
