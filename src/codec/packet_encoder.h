// Cutting a stream into packets as the vendor's compressor does (docs/format.md, "Encoding").
#pragma once

#include <array>
#include <cstdint>

#include "format/codes.h"

namespace linsparse::codec {

/// The code for a single copy of each byte value.
using CodeBook = std::array<format::Code, 256>;

CodeBook make_code_book(const format::Dictionary& dictionary, const format::StreamMode& mode);

/// The most packets that an encoder writes: all literals, five to a packet, and the end mark.
constexpr int kMaxPackets = format::kMaxStreamBytes / 5 + 2;

// Each encoder writes the packets for `size` bytes, and returns their length in bytes up to the end
// mark's last bit. It reads up to 64 bytes past the stream's end.

class LowSparseEncoder {
 public:
  LowSparseEncoder(const CodeBook& codes, std::uint8_t run_value);
  int encode(const std::uint8_t* bytes, int size, std::uint64_t* packets) const;

 private:
  int write_digits(const std::uint8_t* bytes, int size, std::uint8_t* digits) const;

  /// A code's digits, one a byte, and their number in the upper half. Past the 256 byte values
  /// come the same again as a pair's first byte, and as its second.
  std::uint64_t spellings_[3 * 256];
  std::uint8_t run_value_;
};

class HighSparseEncoder {
 public:
  HighSparseEncoder(const CodeBook& codes, std::uint8_t run_value)
      : codes_(codes), run_value_(run_value) {}
  int encode(const std::uint8_t* bytes, int size, std::uint64_t* packets) const;

 private:
  const CodeBook& codes_;
  std::uint8_t run_value_;
};

}  // namespace linsparse::codec
