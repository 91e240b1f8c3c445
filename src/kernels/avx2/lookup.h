// The primitives that generic/decode.h needs. Their comments hold for every instruction set.
#pragma once

#include "kernels/avx2/simd.h"

namespace linsparse::kernels {
namespace {

/// A vector's worth of one stream's stored bytes.
LINSPARSE_INLINE U8 load_pieces(const std::uint8_t* stored) { return load<U8>(stored); }

/// Makes the compiler work out a running total here. GCC would do so at its last use, and spill
/// every term until then.
LINSPARSE_INLINE U8 now(U8 total) {
  asm("" : "+x"(total));
  return total;
}

/// table[i] for i in 0 … 15, and 0 for negative i.
LINSPARSE_INLINE U8 lookup16(Segment table, I8 i) {
  const auto halves = __m128i(table);  // Spelt so that GCC folds a constant table into one load.
  return U8(_mm256_shuffle_epi8(Raw{halves[0], halves[1], halves[0], halves[1]}, Raw(i)));
}

/// Byte i of the result is bytes[positions[i]].
LINSPARSE_INLINE Segment gather(Segment bytes, Segment positions) {
  return Segment(_mm_shuffle_epi8(__m128i(bytes), __m128i(positions)));
}

/// Each third of the table is stored XORed with the one below it. A look-up then XORs all thirds up
/// to its own, and those above drop out because their index is negative.
struct Table48 {
  U8 thirds[3];
};

LINSPARSE_INLINE Table48 make_table48(const std::uint8_t* entries) {
  const auto third = [&](int i) { return load_segments(entries + i * kSegmentBytes, 0, 0); };
  return {{third(0), third(0) ^ third(1), third(1) ^ third(2)}};
}

/// entries[i + 32] for i in −32 … 15.
LINSPARSE_INLINE U8 lookup48(const Table48& table, I8 i) {
  return U8(_mm256_shuffle_epi8(Raw(table.thirds[0]), Raw(i + 32)) ^
            _mm256_shuffle_epi8(Raw(table.thirds[1]), Raw(i + 16)) ^
            _mm256_shuffle_epi8(Raw(table.thirds[2]), Raw(i)));
}

}  // namespace
}  // namespace linsparse::kernels
