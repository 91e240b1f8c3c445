#include "codec/stream_decoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "format/codes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace linsparse::codec {
namespace {

using namespace format;
using Fault = std::optional<StreamFault>;

/// Symbols 0 … 38 are the slots, and the 256 literals follow them.
constexpr int kSymbols = kSlots + 256;

struct Prefix {
  std::uint16_t symbol;
  std::uint16_t length;
};

/// The code that each 12-bit pattern starts with.
constexpr auto kPrefixes = [] {
  std::array<Prefix, 1 << kLongestCode> prefixes{};
  for (std::uint16_t symbol = 0; symbol < kSymbols; ++symbol) {
    const Code code = symbol < kSlots ? slot_code(symbol) : literal_code(symbol - kSlots);
    for (std::size_t pattern = code.bits; pattern < prefixes.size(); pattern += 1 << code.length) {
      prefixes[pattern] = {symbol, code.length};
    }
  }
  return prefixes;
}();

class PacketReader {
 public:
  PacketReader(const kernels::CodedStream& stream, const StreamMode& mode, kernels::Progress done)
      : stream_(stream), mode_(mode), packet_(done.packets - 1), yielded_(done.bytes) {}

  /// Decodes the rest of the stream, and finds its end mark.
  Fault finish(std::uint8_t* out) {
    while (yielded_ < stream_.size) {
      if (!open_next_packet()) return out_of_bytes();
      if (Fault found = read_packet(out)) return found;
    }
    if (bits_left_ < kEndMark.length && !open_next_packet()) return out_of_bytes();
    if (kPrefixes[bits_ % kPrefixes.size()].symbol != kEndSlot) {
      return fault(text("the end mark is missing after the stream's {} bytes", stream_.size));
    }
    return std::nullopt;
  }

 private:
  bool open_next_packet() {
    const int position = kHeaderBytes + ++packet_ * kPacketBytes;
    if (position >= stream_.stored_size) return false;
    bits_ = read_word<std::uint64_t>(stream_.stored + stored_offset(position));
    bits_left_ = kPacketBits;
    return true;
  }

  Fault read_packet(std::uint8_t* __restrict out) {
    const int limit = std::min(yielded_ + kMaxPacketYield, stream_.size);
    while (yielded_ < limit) {
      const auto [symbol, length] = kPrefixes[bits_ % kPrefixes.size()];
      if (length > bits_left_) break;
      bits_ >>= length;
      bits_left_ -= length;
      if (symbol >= kSlots) {
        out[yielded_++] = static_cast<std::uint8_t>(symbol - kSlots);
        continue;
      }
      const int count = mode_.counts[symbol];
      if (count == 0 || yielded_ + count > limit) return fault(bad_slot(symbol, count));
      // Writing the longest run every time is faster than a loop of varying length.
      std::memset(out + yielded_, stream_.header[mode_.value_positions[symbol]], kLongestRun);
      yielded_ += count;
    }
    return std::nullopt;
  }

  __attribute__((cold)) std::string bad_slot(int slot, int count) const {
    if (slot == kEndSlot) {
      return text("early end mark, after {} of the stream's {} bytes", yielded_, stream_.size);
    }
    if (count == 0) return text("invalid slot {} in a low-sparse stream", slot);
    if (yielded_ + count > stream_.size) {
      return text("a run of {} from byte {} passes the stream's end at {} bytes", count, yielded_,
                  stream_.size);
    }
    return text("a run of {} passes the packet's {} bytes", count, kMaxPacketYield);
  }

  StreamFault fault(std::string cause) const {
    return {text("packet {}", packet_), std::move(cause)};
  }

  StreamFault out_of_bytes() const {
    return fault(
        text("the stored length is too short: no stored bytes are left after {} of "
             "the stream's {} bytes, and no end mark",
             yielded_, stream_.size));
  }

  const kernels::CodedStream& stream_;
  const StreamMode& mode_;
  int packet_;
  int yielded_;
  std::uint64_t bits_ = 0;
  int bits_left_ = 0;
};

}  // namespace

Fault decode_stream(const kernels::StoredStream& source, std::uint8_t* out,
                    const kernels::Decoder* kernel) {
  const int size = source.size;
  if (source.stored_size < kHeaderBytes) {
    return StreamFault{"header",
                       text("the stored length is too short: expected at least {} bytes, found {}",
                            kHeaderBytes, source.stored_size)};
  }
  kernels::CodedStream stream = {source, {}};
  std::uint8_t* const header = stream.header;
  std::memcpy(header, source.stored, kStoredPiece);
  std::memcpy(header + kStoredPiece, source.stored + kStoredStride, kHeaderBytes - kStoredPiece);
  const std::uint8_t tag = header[kTagPosition];
  if (tag != kLowSparse.tag && tag != kHighSparse.tag) {
    return StreamFault{
        "header", text("unknown mode: expected byte {:#04x} or {:#04x}, found {:#04x}; the weight "
                       "may be dense, or this may not be its index",
                       kLowSparse.tag, kHighSparse.tag, tag)};
  }
  if (header[kSizePosition] * kHeaderSizeUnit != size) {
    return StreamFault{
        "header", text("wrong stream size: expected {} bytes, found {}; n or k may be wrong", size,
                       header[kSizePosition] * kHeaderSizeUnit)};
  }

  const StreamMode& mode = tag == kLowSparse.tag ? kLowSparse : kHighSparse;
  const auto done = kernel != nullptr ? kernel->decode_packets(stream, out) : kernels::Progress{};
  if (Fault fault = PacketReader(stream, mode, done).finish(out)) return fault;

  const auto checksum = kernel != nullptr ? kernel->checksum : kernels::kPortableEncoder.checksum;
  const Checksum found = checksum(out, size);
  const bool odd_differs = found.odd != header[kOddXorPosition];
  if (odd_differs || found.even != header[kEvenXorPosition]) {
    return StreamFault{
        "checksum",
        text("XOR mismatch at {} positions: expected {:#04x}, found {:#04x}",
             odd_differs ? "odd" : "even", header[odd_differs ? kOddXorPosition : kEvenXorPosition],
             odd_differs ? found.odd : found.even)};
  }
  return std::nullopt;
}

}  // namespace linsparse::codec
