#include "codec/block_decoder.h"

#include <cstring>

#include "codec/stream_decoder.h"
#include "format/index.h"
#include "support/text.h"

namespace linsparse::codec {

using namespace format;

void decode_block(const CompressedView& compressed, Index block, const BlockExtent& extent,
                  const kernels::KernelSet& kernels, Streams& streams) {
  const IndexEntry entry = locate_block(compressed.weight, compressed.index, block);
  const std::uint8_t* const stored = compressed.weight.data() + entry.offset;
  const int size = static_cast<int>(extent.rows * extent.cols) / kStreams;

  if (!entry.coded) {
    if (entry.length != size * kStreams) {
      fail_at({"", "index", block}, Status::corrupt_index,
              "expected a raw block's length to be {}, found {}", size * kStreams, entry.length);
    }
    for (int position = 0; position < size; position += kStoredPiece) {
      for (int stream = 0; stream < kStreams; ++stream) {
        std::memcpy(streams.bytes + stream * Streams::kStride + position,
                    stored + position * kStreams + stream * kStoredPiece, kStoredPiece);
      }
    }
    return;
  }

  // Blocks usually lie back to back, so each stream prefetches its share of the next one.
  const int share = static_cast<int>(entry.length) / kStreams;
  const bool has_next = entry.offset + 2 * entry.length <= compressed.weight.size();
  const std::uint8_t* const next = has_next ? stored + entry.length : stored;
  for (int stream = 0; stream < kStreams; ++stream) {
    const auto fault =
        decode_stream({stored + stream * kStoredPiece, share, size, {next + stream * share, share}},
                      streams.bytes + stream * Streams::kStride, kernels.decoder);
    if (fault) {
      throw Error(Status::corrupt_weight, fault->cause,
                  {"", "weight", block, text("stream {}, {}", stream, fault->part)});
    }
  }
}

}  // namespace linsparse::codec
