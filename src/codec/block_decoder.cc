#include "codec/block_decoder.h"

#include <cstring>

#include "codec/rows.h"
#include "codec/stream_decoder.h"
#include "format/index.h"
#include "support/text.h"

namespace linsparse::codec {
namespace {

using namespace format;

struct Block {
  Index number;
  const std::uint8_t* stored;
  int share;        ///< Each stream's stored bytes.
  int stream_size;  ///< What they decode to.
  bool coded;
  const std::uint8_t* next;  ///< Where as many bytes of the next block probably lie.
};

Block open_block(const CompressedView& compressed, Index number, const BlockExtent& extent) {
  const IndexEntry entry = locate_block(compressed.weight, compressed.index, number);
  const Index size = extent.rows * extent.cols;
  if (!entry.coded && entry.length != size) {
    fail_at({"", "index", number}, Status::corrupt_index,
            "expected a raw block's length to be {}, found {}", size, entry.length);
  }
  const std::uint8_t* const stored = compressed.weight.data() + entry.offset;
  const bool has_next = entry.offset + 2 * entry.length <= compressed.weight.size();
  return {number,
          stored,
          static_cast<int>(entry.length / kStreams),
          static_cast<int>(size / kStreams),
          entry.coded,
          has_next ? stored + entry.length : stored};
}

/// Each stream prefetches its share of the next block, and of the rows that will be written.
void decode_streams(const Block& block, const kernels::Decoder* kernel, Int8View target,
                    Streams& streams) {
  for (int stream = 0; stream < kStreams; ++stream) {
    const kernels::StoredStream stored = {block.stored + stream * kStoredPiece,
                                          block.share,
                                          block.stream_size,
                                          {block.next + stream * block.share, kBlockCols,
                                           (block.share + kBlockCols - 1) / kBlockCols},
                                          share_of_rows(target, stream)};
    if (auto fault = decode_stream(stored, streams.bytes + stream * Streams::kStride, kernel)) {
      throw Error(Status::corrupt_weight, fault->cause,
                  {"", "weight", block.number, text("stream {}, {}", stream, fault->part)});
    }
  }
}

}  // namespace

void decode_block(const CompressedView& compressed, Index block, const BlockExtent& extent,
                  const kernels::KernelSet& kernels, Streams& streams) {
  const Block opened = open_block(compressed, block, extent);
  if (opened.coded) return decode_streams(opened, kernels.decoder, {}, streams);
  for (int position = 0; position < opened.stream_size; position += kStoredPiece) {
    for (int line = 0; line < kStoredStride; line += 64)
      __builtin_prefetch(opened.next + position * kStreams + line, 0, 2);
    for (int stream = 0; stream < kStreams; ++stream) {
      std::memcpy(streams.bytes + stream * Streams::kStride + position,
                  opened.stored + position * kStreams + stream * kStoredPiece, kStoredPiece);
    }
  }
}

void decode_rows(const CompressedView& compressed, Index block, const BlockExtent& extent,
                 const kernels::KernelSet& kernels, Streams& scratch, Index first_row,
                 MatrixView<std::int8_t> target) {
  const Block opened = open_block(compressed, block, extent);
  if (!opened.coded) return copy_from_raw(opened.stored, extent, first_row, target);
  decode_streams(opened, kernels.decoder, target, scratch);
  copy_from_streams(scratch, extent, first_row, target);
}

}  // namespace linsparse::codec
