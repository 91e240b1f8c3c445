#include "codec/block_encoder.h"

#include <algorithm>
#include <cstring>

#include "codec/dictionary.h"
#include "codec/rows.h"
#include "support/arithmetic.h"

namespace linsparse::codec {
namespace {

using namespace format;

struct EncodedStream {
  std::uint8_t header[kHeaderBytes];
  std::uint64_t packets[kernels::kMaxPackets];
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

kernels::CodeBook make_code_book(const Dictionary& dictionary, const StreamMode& mode) {
  static constexpr kernels::CodeBook kLiterals = [] {
    kernels::CodeBook literals{};
    for (int value = 0; value < 256; ++value) literals.codes[value] = literal_code(value);
    return literals;
  }();
  kernels::CodeBook book = kLiterals;
  book.run_value = dictionary[0];
  for (int slot = 0; slot < kSlots; ++slot) {
    if (mode.counts[slot] == 1) book.codes[dictionary[mode.entries[slot]]] = slot_code(slot);
  }
  return book;
}

/// Whether the codes alone, without any for runs, already need more room than the raw bytes.
bool is_incompressible(const Histogram& histogram, const kernels::CodeBook& book, int size) {
  Index bits = 0;
  for (int value = 0; value < 256; ++value) {
    if (value != book.run_value) bits += Index{histogram[value]} * book.codes[value].length;
  }
  return bits / 8 > Index{kStreams} * size;
}

void write_header(std::uint8_t* header, const StreamMode& mode, const Dictionary& dictionary,
                  int size, Checksum xors) {
  std::memset(header, 0, kHeaderBytes);
  header[kTagPosition] = mode.tag;
  header[kSizePosition] = static_cast<std::uint8_t>(size / kHeaderSizeUnit);
  header[kOddXorPosition] = xors.odd;
  header[kEvenXorPosition] = xors.even;
  for (int i = 0; i < mode.dictionary_size; ++i) header[mode.header_position(i)] = dictionary[i];
}

}  // namespace

StoredBlock encode_block(const Streams& streams, int size, Mode which,
                         const kernels::Encoder& encoder, Int8View upcoming) {
  const StreamMode& mode = which == Mode::low ? kLowSparse : kHighSparse;
  const auto encode = which == Mode::low ? encoder.low_sparse : encoder.high_sparse;
  Histogram histogram{};
  for (int stream = 0; stream < kStreams; ++stream)
    encoder.count_values(streams.bytes + stream * Streams::kStride, size, histogram.data());
  const Dictionary dictionary = most_frequent(histogram);
  const kernels::CodeBook book = make_code_book(dictionary, mode);
  if (is_incompressible(histogram, book, size)) return store_raw(streams, size);

  EncodedStream encoded[kStreams];
  int lengths[kStreams];
  for (int stream = 0; stream < kStreams; ++stream) {
    const std::uint8_t* const bytes = streams.bytes + stream * Streams::kStride;
    lengths[stream] = kHeaderBytes + encode(bytes, size, book, share_of_rows(upcoming, stream),
                                            encoded[stream].packets);
    if (lengths[stream] > size) return store_raw(streams, size);
    write_header(encoded[stream].header, mode, dictionary, size, encoder.checksum(bytes, size));
  }

  const auto length =
      static_cast<int>(round_up(*std::max_element(lengths, lengths + kStreams), kStoredPiece));
  for (int stream = 0; stream < kStreams; ++stream) {
    std::memset(reinterpret_cast<char*>(&encoded[stream]) + lengths[stream], 0,
                length - lengths[stream]);
  }
  return {interleave(encoded, sizeof(EncodedStream), length), true};
}

}  // namespace linsparse::codec
