// The primitives that generic/decode.h needs, for NEON. avx2/lookup.h describes them.
#pragma once

#include "kernels/neon/simd.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE U8 load_pieces(const std::uint8_t* stored) { return load<U8>(stored); }

LINSPARSE_INLINE U8 now(U8 total) {
  asm("" : "+w"(total));
  return total;
}

LINSPARSE_INLINE U8 lookup16(Segment table, I8 i) { return vqtbl1q_u8(table, U8(i)); }

using Table48 = uint8x16x3_t;

LINSPARSE_INLINE Table48 make_table48(const std::uint8_t* entries) {
  return {{vld1q_u8(entries), vld1q_u8(entries + 16), vld1q_u8(entries + 32)}};
}

LINSPARSE_INLINE U8 lookup48(const Table48& table, I8 i) { return vqtbl3q_u8(table, U8(i + 32)); }

LINSPARSE_INLINE Segment gather(Segment bytes, Segment positions) {
  return vqtbl1q_u8(bytes, positions);
}

}  // namespace
}  // namespace linsparse::kernels
