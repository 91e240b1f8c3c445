// The primitives that generic/decode.h needs, with VBMI. avx2/lookup.h describes them.
#pragma once

#include "format/constants.h"
#include "kernels/avx512/simd.h"

namespace linsparse::kernels {
namespace {

LINSPARSE_INLINE U8 load_pieces(const std::uint8_t* stored) {
  return join(load<__m256i>(stored), load<__m256i>(stored + format::kStoredStride));
}

LINSPARSE_INLINE U8 now(U8 total) {
#ifdef __AVX512F__  // Not under emulation.
  asm("" : "+v"(total));
#endif
  return total;
}

LINSPARSE_INLINE U8 lookup16(Segment table, I8 i) {
  return U8(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(__m128i(table)), Raw(i)));
}

/// vpermb reads an index's low 6 bits, so −32 … −1 find the table's upper half.
using Table48 = U8;

LINSPARSE_INLINE Table48 make_table48(const std::uint8_t* entries) {
  return join(load_two_segments(entries + 32, 0), load<__m256i>(entries));
}

LINSPARSE_INLINE U8 lookup48(const Table48& table, I8 i) {
  return U8(_mm512_permutexvar_epi8(Raw(i), Raw(table)));
}

}  // namespace
}  // namespace linsparse::kernels
