// A block's bytes in memory, as its four streams (docs/format.md, "Streams").
//
// Nothing ever puts them back in block order: a stream is simply every fourth pair of rows.
#pragma once

#include <cstdint>

#include "format/constants.h"

namespace linsparse::format {

struct Streams {
  /// Decoders write several packets before they look for a stream's end, and may pass it this far.
  static constexpr int kSlack = 640;
  static constexpr int kStride = kMaxStreamBytes + kSlack;

  alignas(64) std::uint8_t bytes[kStreams * kStride];
};

// These are static so that code built for one instruction set never lends its copy to another.

/// Where a row's 32 bytes of the first slab lie in `Streams::bytes`.
static constexpr int row_offset(int row) {
  return row / 2 % kStreams * Streams::kStride + row / 8 * kDealtPiece + row % 2 * kSlabCols;
}

/// The distance in `Streams::bytes` from one slab to the next.
static constexpr int slab_stride(int block_rows) { return block_rows * kSlabCols / kStreams; }

/// Where a stream's byte lies among the stored bytes, counted from the stream's first.
static constexpr int stored_offset(int position) {
  return position / kStoredPiece * kStoredStride + position % kStoredPiece;
}

/// Where a row's 32 bytes of the first slab lie among a raw block's stored bytes.
static constexpr int raw_row_offset(int row) {
  const int offset = row_offset(row);
  return offset / Streams::kStride * kStoredPiece + stored_offset(offset % Streams::kStride);
}

}  // namespace linsparse::format
