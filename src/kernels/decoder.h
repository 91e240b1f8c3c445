// The kernels that decode a stream.
#pragma once

#include <cstdint>

#include "format/codes.h"
#include "format/streams.h"
#include "kernels/lookahead.h"

namespace linsparse::kernels {

struct StoredStream {
  const std::uint8_t* stored;  ///< The stream's first stored byte; see `format::stored_offset`.
  int stored_size;             ///< Its share of the block's stored bytes, header included.
  int size;                    ///< The bytes it decodes to.
  Lookahead upcoming;
};

/// With what its header says.
struct CodedStream : StoredStream {
  bool high_sparse;
  std::uint8_t slot_values[format::kSlots];
};

struct Progress {
  int packets;
  int bytes;
};

struct Decoder {
  /// Decodes leading packets, and stops before the first one that is faulty, holds an end mark or
  /// completes the stream. It may stop sooner. All judgement is left to the one decoder that takes
  /// over from there, which is why every kernel set refuses the same input in the same words.
  Progress (*decode_packets)(const CodedStream& stream, std::uint8_t* out);
};

extern const Decoder kAvx2Decoder, kAvx512Decoder, kNeonDecoder;

}  // namespace linsparse::kernels
