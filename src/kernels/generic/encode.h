// What the encoders of both modes share. They cut a stream into packets as the vendor's compressor
// does (docs/format.md, "Encoding").
#pragma once

#include "format/codes.h"
#include "kernels/generic/prefetch_rows.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

using format::Code;
using format::kPacketBits;

constexpr std::uint64_t kOnes = ~std::uint64_t{0};

/// Bit i tells whether byte i, of 64, differs from `value`.
LINSPARSE_INLINE std::uint64_t find_others(const std::uint8_t* bytes, std::uint8_t value) {
  std::uint64_t others = 0;
  for (int i = 0; i < 64; i += kVectorBytes)
    others |= bits_above(load<U8>(bytes + i) ^ value, 0) << i;
  return others;
}

constexpr int length_in_bytes(std::ptrdiff_t whole_packets, unsigned last_bits) {
  return static_cast<int>(whole_packets * format::kPacketBytes + (last_bits + 7) / 8);
}

}  // namespace
}  // namespace linsparse::kernels
