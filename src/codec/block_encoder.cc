#include "codec/block_encoder.h"

#include <algorithm>
#include <cstring>

#include "codec/checksum.h"
#include "codec/dictionary.h"
#include "codec/packet_encoder.h"

namespace linsparse::codec {
namespace {

using namespace format;

struct EncodedStream {
  std::uint8_t header[kHeaderBytes];
  std::uint64_t packets[kMaxPackets];
};

std::vector<std::int8_t> interleave(const void* streams, std::size_t stride, int length) {
  std::vector<std::int8_t> stored(std::size_t{kStreams} * length);
  std::int8_t* piece = stored.data();
  for (int position = 0; position < length; position += kStoredPiece) {
    for (int stream = 0; stream < kStreams; ++stream, piece += kStoredPiece) {
      std::memcpy(piece, static_cast<const char*>(streams) + stream * stride + position,
                  kStoredPiece);
    }
  }
  return stored;
}

StoredBlock store_raw(const Streams& streams, int size) {
  return {interleave(streams.bytes, Streams::kStride, size), false};
}

/// Whether the codes alone, without any for runs, already need more room than the raw bytes.
bool is_incompressible(const Histogram& histogram, const CodeBook& codes, std::uint8_t run_value,
                       int size) {
  Index bits = 0;
  for (int value = 0; value < 256; ++value) {
    if (value != run_value) bits += Index{histogram[value]} * codes[value].length;
  }
  return bits / 8 > Index{kStreams} * size;
}

void write_header(std::uint8_t* header, const StreamMode& mode, const Dictionary& dictionary,
                  const std::uint8_t* bytes, int size) {
  std::memset(header, 0, kHeaderBytes);
  header[kTagPosition] = mode.tag;
  header[kSizePosition] = static_cast<std::uint8_t>(size / kHeaderSizeUnit);
  const Checksum xors = checksum(bytes, size);
  header[kOddXorPosition] = xors.odd;
  header[kEvenXorPosition] = xors.even;
  for (int i = 0; i < mode.dictionary_size; ++i) header[mode.header_position(i)] = dictionary[i];
}

template <class Encoder>
StoredBlock encode_with(const Streams& streams, int size, const StreamMode& mode) {
  const Histogram histogram = count_values(streams, size);
  const Dictionary dictionary = most_frequent(histogram);
  const CodeBook codes = make_code_book(dictionary, mode);
  if (is_incompressible(histogram, codes, dictionary[0], size)) return store_raw(streams, size);

  const Encoder encoder(codes, dictionary[0]);
  EncodedStream encoded[kStreams];
  int lengths[kStreams];
  for (int stream = 0; stream < kStreams; ++stream) {
    const std::uint8_t* const bytes = streams.bytes + stream * Streams::kStride;
    lengths[stream] = kHeaderBytes + encoder.encode(bytes, size, encoded[stream].packets);
    if (lengths[stream] > size) return store_raw(streams, size);
    write_header(encoded[stream].header, mode, dictionary, bytes, size);
  }

  const auto length =
      static_cast<int>(round_up(*std::max_element(lengths, lengths + kStreams), kStoredPiece));
  for (int stream = 0; stream < kStreams; ++stream) {
    std::memset(reinterpret_cast<char*>(&encoded[stream]) + lengths[stream], 0,
                length - lengths[stream]);
  }
  return {interleave(encoded, sizeof(EncodedStream), length), true};
}

}  // namespace

StoredBlock encode_block(const Streams& streams, int size, Mode mode) {
  return mode == Mode::low ? encode_with<LowSparseEncoder>(streams, size, kLowSparse)
                           : encode_with<HighSparseEncoder>(streams, size, kHighSparse);
}

}  // namespace linsparse::codec
