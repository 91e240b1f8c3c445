// Decoding a stream a batch of packets at a time. parse_packets.h reads the codes, and a Batch
// turns them into bytes. It has three members:
//
//     parse(pieces)                 reads a batch
//     layout(packet)                where one packet's bytes go
//     write(packet, layout, out)    writes them, and perhaps some more, and returns their end; or
//                                   returns null for a packet that needs the scalar decoder
#pragma once

#include "kernels/generic/high_sparse_batch.h"
#include "kernels/generic/prefetch.h"

namespace linsparse::kernels {
namespace {

template <class Batch>
Progress decode_batches(const CodedStream& stream, std::uint8_t* const start) {
  // Batches start on stored pieces, so the first one begins with the header's last word.
  constexpr int kHeaderWords = format::kHeaderBytes / format::kPacketBytes;
  constexpr int kPieceWords = format::kStoredPiece / format::kPacketBytes;
  constexpr int kBatchPieces = kBatchPackets / kPieceWords;
  const int words = stream.stored_size / format::kPacketBytes;
  std::uint8_t* const end = start + stream.size;

  Prefetcher prefetcher(stream.upcoming, words / kBatchPackets + 1);
  Batch batch(stream);
  std::uint8_t* out = start;
  for (int word = kHeaderWords; word < words;) {
    // Never read past the stream: the last batch steps back, and a short stream is copied.
    const int first = max(0, min(word / kPieceWords * kPieceWords, words - kBatchPackets));
    const std::uint8_t* pieces =
        stream.stored + format::stored_offset(first * format::kPacketBytes);
    std::uint8_t copy[kBatchPieces][format::kStoredStride];
    if (words < kBatchPackets) {
      for (int piece = 0; piece < kBatchPieces; ++piece) {
        const int source = min(piece, words / kPieceWords - 1) * format::kStoredStride;
        __builtin_memcpy(copy[piece], pieces + source, format::kStoredPiece);
      }
      pieces = reinterpret_cast<const std::uint8_t*>(copy);
    }
    prefetcher.advance<kBatchPackets * format::kPacketBytes / kCacheLine>();
    batch.parse(pieces);

    // Layouts are read a packet ahead. Many virtual machines disable speculative store bypass, and
    // then every load waits for earlier stores' addresses, which had better not wait for loads.
    const std::size_t count = min(kBatchPackets, words - first);
    auto layout = batch.layout(word - first);
    for (std::size_t packet = word - first; packet < count; ++packet) {
      const auto next_layout = batch.layout((packet + 1) % kBatchPackets);
      std::uint8_t* const next = batch.write(packet, layout, out);
      if (next == nullptr || next >= end) {
        return {first + static_cast<int>(packet) - kHeaderWords, static_cast<int>(out - start)};
      }
      out = next;
      layout = next_layout;
    }
    word = first + kBatchPackets;
  }
  return {words - kHeaderWords, static_cast<int>(out - start)};
}

template <class LowSparseBatch>
Progress decode_packets(const CodedStream& stream, std::uint8_t* out) {
  return stream.high_sparse ? decode_batches<HighSparseBatch>(stream, out)
                            : decode_batches<LowSparseBatch>(stream, out);
}

}  // namespace
}  // namespace linsparse::kernels
