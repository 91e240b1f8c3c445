// The kernels that decode a stream.
#pragma once

#include <cstdint>

#include "format/codes.h"
#include "format/streams.h"
#include "kernels/rows.h"

namespace linsparse::kernels {

struct StoredStream {
  const std::uint8_t* stored;  ///< The stream's first stored byte; see `format::stored_offset`.
  int stored_size;             ///< Its share of the block's stored bytes, header included.
  int size;                    ///< The bytes it decodes to.
  Rows next_block;             ///< To prefetch: its share of the next block's stored bytes,
  Rows target;                 ///< and of the rows that this block will be copied to.
};

/// With its header in one piece.
struct CodedStream : StoredStream {
  std::uint8_t header[format::kHeaderBytes];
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
  format::Checksum (*checksum)(const std::uint8_t* bytes, int size);
};

extern const Decoder kAvx2Decoder, kAvx512Decoder, kNeonDecoder;

}  // namespace linsparse::kernels
