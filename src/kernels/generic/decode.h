// Decoding a stream a batch of packets at a time. parse_packets.h reads the codes, and a Batch
// turns them into bytes, a bunch of 8 packets at a time. A packet is special if it needs the scalar
// decoder. A Batch has four members:
//
//     parse(pieces)                  reads a batch
//     skip(packet)                   makes a packet yield nothing
//     write(first_packet, out)       writes a bunch's bytes, and perhaps some more, and returns
//                                    their end; or returns null if it has a special packet
//     length(packet)                 the bytes that a packet yields; more than 64 if it is special
#pragma once

#include "kernels/generic/bunch.h"
#include "kernels/generic/checksum.h"
#include "kernels/generic/parse_packets.h"
#include "kernels/generic/prefetch_rows.h"

namespace linsparse::kernels {
namespace {

static_assert(format::Streams::kSlack >=
              kBunchPackets * (format::kMaxPacketYield + format::kLongestRun));

constexpr int kPieceWords = format::kStoredPiece / format::kPacketBytes;

/// A stream that is shorter than a batch, filled up with end marks.
struct PaddedStream {
  const std::uint8_t* fill(const std::uint8_t* stored, int words) {
    for (int word = 0; word < kBatchPackets; ++word) {
      const int offset = format::stored_offset(word * format::kPacketBytes);
      store(bytes + offset,
            word < words ? load<std::uint64_t>(stored + offset) : format::kEndMark.bits);
    }
    return bytes;
  }

  std::uint8_t bytes[kBatchPackets / kPieceWords * format::kStoredStride];
};

template <class Batch>
Progress decode_batches(const CodedStream& stream, std::uint8_t* const start) {
  // Batches start on stored pieces, so the first one begins with the header's last word.
  constexpr int kHeaderWords = format::kHeaderBytes / format::kPacketBytes;
  const int words = stream.stored_size / format::kPacketBytes;
  std::uint8_t* const end = start + stream.size;
  PaddedStream padded;
  const std::uint8_t* const stored =
      words < kBatchPackets ? padded.fill(stream.stored, words) : stream.stored;

  RowPrefetcher next_block(stream.next_block, words / kBatchPackets + 1);
  RowPrefetcher target(stream.target, words / kBatchPackets + 1);
  Batch batch(stream);
  std::uint8_t* out = start;
  for (int word = kHeaderWords; word < words;) {
    // The last batch steps back, so as not to read past the stream.
    const int first = max(0, min(word / kPieceWords * kPieceWords, words - kBatchPackets));
    const int done = word - first;
    const std::uint8_t* const pieces = stored + format::stored_offset(first * format::kPacketBytes);
    next_block.advance();
    batch.parse(pieces);
    target.advance();

    int packet = done / kBunchPackets * kBunchPackets;
    for (int i = packet; i < done; ++i) batch.skip(i);
    for (; packet < kBatchPackets; packet += kBunchPackets) {
      std::uint8_t* const next = batch.write(packet, out);
      if (next == nullptr || next >= end) break;
      out = next;
    }
    if (packet < kBatchPackets) {
      while (batch.length(packet) <= min<int>(format::kMaxPacketYield, end - out - 1)) {
        out += batch.length(packet++);
      }
      return {first + packet - kHeaderWords, static_cast<int>(out - start)};
    }
    word = first + kBatchPackets;
  }
  return {words - kHeaderWords, static_cast<int>(out - start)};
}

template <class LowSparseBatch, class HighSparseBatch>
Progress decode_packets(const CodedStream& stream, std::uint8_t* out) {
  return stream.header[format::kTagPosition] == format::kHighSparse.tag
             ? decode_batches<HighSparseBatch>(stream, out)
             : decode_batches<LowSparseBatch>(stream, out);
}

}  // namespace
}  // namespace linsparse::kernels
