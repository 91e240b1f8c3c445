// How a narrow tile folds a slab's 8 lines into 4 or 5. Each weight is a code: itself plus 8 or 16.
//
//     4 bits   lines 0 to 3    b b b b a a a a     a is the code from line 2i, b from line 2i + 1
//     5 bits   lines 0 to 3    b b b a a a a a     b's upper three bits
//              line 4          3 3 2 2 1 1 0 0     the lower two bits of each line's b
//
// An even line then unfolds with one mask, and the same few shifts serve every instruction set.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kLineVectors = kLineBytes / kVectorBytes;

template <int Bits>
constexpr std::uint8_t kCodeOffset = 1 << (Bits - 1);
template <int Bits>
constexpr std::uint8_t kLargestCode = (1 << Bits) - 1;

/// x86 shifts no bytes, so these let a neighbour's bits in.
LINSPARSE_INLINE U8 shift_left(U8 bytes, int count) { return U8(U16(bytes) << count); }
LINSPARSE_INLINE U8 shift_right(U8 bytes, int count) { return U8(U16(bytes) >> count); }

/// `slab` may point to any vector of the slab's first line.
template <int Bits>
LINSPARSE_INLINE void fold(const U8 (&codes)[kSlabQuads], std::uint8_t* slab) {
  U8 lower_bits = {};
  LINSPARSE_UNROLL
  for (int i = 0; i < kSlabQuads / 2; ++i) {
    const U8 odd = codes[2 * i + 1];
    const U8 upper_bits = Bits == 4 ? shift_left(odd, 4) : shift_left(odd & 0x1C, 3);
    store(slab + i * kLineBytes, codes[2 * i] | upper_bits);
    lower_bits |= shift_left(odd & 3, 2 * i);
  }
  if (Bits == 5) store(slab + 4 * kLineBytes, lower_bits);
}

/// One line's codes. A wide tile's lines come back as they are.
template <int Bits>
LINSPARSE_INLINE U8 unfold(const std::uint8_t* slab, int quad) {
  if (Bits == kWideBits) return load<U8>(slab + quad * kLineBytes);
  const U8 pair = load<U8>(slab + quad / 2 * kLineBytes);
  if (quad % 2 == 0) return pair & kLargestCode<Bits>;
  if (Bits == 4) return shift_right(pair, 4) & 0x0F;
  const U8 lower_bits = shift_right(load<U8>(slab + 4 * kLineBytes), quad - 1);
  return (shift_right(pair, 3) & 0x1C) | (lower_bits & 3);
}

/// An odd line's codes times 2^(8 − Bits), which takes one shift less than `unfold`.
template <int Bits>
LINSPARSE_INLINE U8 unfold_high(const std::uint8_t* slab, int quad) {
  const U8 pair = load<U8>(slab + quad / 2 * kLineBytes);
  if (Bits == 4) return pair & 0xF0;
  const U8 last = load<U8>(slab + 4 * kLineBytes);
  const U8 lower_bits = quad < 4 ? shift_left(last, 4 - quad) : shift_right(last, quad - 4);
  return (pair & 0xE0) | (lower_bits & 0x18);
}

}  // namespace
}  // namespace linsparse::kernels
