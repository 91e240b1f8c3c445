// How a narrow tile folds a slab's 8 lines into 4 or 5. Each weight is a code: itself plus 8 or 16.
//
//     4 bits   lines 0 to 3    b b b b a a a a     a is the code from line 2i, b from line 2i + 1
//     5 bits   lines 0 to 3    c c c a a a a a
//              line 4          3 3 2 2 1 1 0 0     a key, with two bits for each i
//
// At 5 bits, b is the top five bits of line i, XOR the key shifted right by 2i. The key's two bits
// are chosen to cancel a's, and c to cancel the bits that the shift brings along. That takes one
// mask less than joining two fields. An even line unfolds with one mask at either width.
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
  U8 key = {};
  if (Bits == 5) {
    LINSPARSE_UNROLL
    for (int i = 0; i < kSlabQuads / 2; ++i)
      key |= shift_left((codes[2 * i + 1] ^ shift_right(codes[2 * i], 3)) & 3, 2 * i);
    store(slab + 4 * kLineBytes, key);
  }
  LINSPARSE_UNROLL
  for (int i = 0; i < kSlabQuads / 2; ++i) {
    const U8 odd = (codes[2 * i + 1] ^ shift_right(key, 2 * i)) & kLargestCode<Bits>;
    store(slab + i * kLineBytes, codes[2 * i] | shift_left(odd, kWideBits - Bits));
  }
}

/// One line's codes. A wide tile's lines come back as they are.
template <int Bits>
LINSPARSE_INLINE U8 unfold(const std::uint8_t* slab, int quad) {
  if (Bits == kWideBits) return load<U8>(slab + quad * kLineBytes);
  const U8 pair = load<U8>(slab + quad / 2 * kLineBytes);
  if (quad % 2 == 0) return pair & kLargestCode<Bits>;
  if (Bits == 4) return shift_right(pair, 4) & 0x0F;
  return (shift_right(pair, 3) ^ shift_right(load<U8>(slab + 4 * kLineBytes), quad - 1)) & 0x1F;
}

/// An odd line's codes times 2^(8 − Bits), which takes one shift less than `unfold`.
template <int Bits>
LINSPARSE_INLINE U8 unfold_high(const std::uint8_t* slab, int quad) {
  const U8 pair = load<U8>(slab + quad / 2 * kLineBytes);
  if (Bits == 4) return pair & 0xF0;
  const U8 key = load<U8>(slab + 4 * kLineBytes);
  return (pair ^ (quad < 4 ? shift_left(key, 4 - quad) : shift_right(key, quad - 4))) & 0xF8;
}

}  // namespace
}  // namespace linsparse::kernels
