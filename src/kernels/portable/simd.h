// The primitives that generic/ builds on, in plain C++. Their comments hold for every instruction
// set. Compilers turn them into the baseline's vector code, such as SSE2 or NEON.
#pragma once

#define LINSPARSE_VECTOR_BYTES 16
#include "kernels/generic/vector.h"

namespace linsparse::kernels {
namespace {

/// Within each segment, the first or the second halves of a and b, interleaved.
LINSPARSE_INLINE U32 zip_low(U32 a, U32 b) { return U32{a[0], b[0], a[1], b[1]}; }
LINSPARSE_INLINE U32 zip_high(U32 a, U32 b) { return U32{a[2], b[2], a[3], b[3]}; }
#ifdef __clang__
#define LINSPARSE_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LINSPARSE_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, U8{__VA_ARGS__})
#endif
LINSPARSE_INLINE U8 zip_low(U8 a, U8 b) {
  return LINSPARSE_SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
LINSPARSE_INLINE U8 zip_high(U8 a, U8 b) {
  return LINSPARSE_SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

/// Segments 0 to 3, as far as a vector has them, come from offsets 0, near, far and near + far.
LINSPARSE_INLINE U8 load_segments(const void* source, int /*near*/, int /*far*/) {
  return load<U8>(source);
}

/// The sum of each lane's 8 bytes.
LINSPARSE_INLINE U64 sums_of_8(U8 bytes) {
  U64 sums = U64((U16(bytes) & 0xFF) + (U16(bytes) >> 8));
  sums += sums >> 16;
  return (sums + (sums >> 32)) & 0xFFFF;
}

/// Bit i tells whether byte i is above `limit`.
LINSPARSE_INLINE std::uint64_t bits_above(U8 bytes, std::uint8_t limit) {
  const U64 flags = U64((bytes > limit) & 1);
  constexpr std::uint64_t kGatherFlags = 0x0102040810204080;
  return flags[0] * kGatherFlags >> 56 | flags[1] * kGatherFlags >> 56 << 8;
}

}  // namespace
}  // namespace linsparse::kernels
