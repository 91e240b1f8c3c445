// Included ahead of the AVX-512 and AVX-VNNI kernels under LINSPARSE_EMULATE_AVX512, so that a CPU
// with only AVX2 can test their logic. SIMDe supplies all but a few intrinsics.
#pragma once

#include <immintrin.h>

#include <cstdint>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

static inline __m512i emulated_compress(__m512i rest, std::uint64_t mask, __m512i bytes) {
  using Bytes = char __attribute__((vector_size(64)));
  auto result = Bytes(rest);
  for (int kept = 0; mask != 0; mask &= mask - 1)
    result[kept++] = Bytes(bytes)[__builtin_ctzll(mask)];
  return __m512i(result);
}

static inline __m512i emulated_expand(__m512i rest, std::uint64_t mask, __m512i bytes) {
  using Bytes = char __attribute__((vector_size(64)));
  auto result = Bytes(rest);
  for (int taken = 0; mask != 0; mask &= mask - 1)
    result[__builtin_ctzll(mask)] = Bytes(bytes)[taken++];
  return __m512i(result);
}

static inline __m256i emulated_to_halves(__m512 values) {
  __m256 parts[2];
  __builtin_memcpy(parts, &values, sizeof(parts));
  return _mm256_set_m128i(_mm256_cvtps_ph(parts[1], _MM_FROUND_TO_NEAREST_INT),
                          _mm256_cvtps_ph(parts[0], _MM_FROUND_TO_NEAREST_INT));
}

static inline __m512 emulated_to_floats(__m256i halves) {
  const __m256 parts[] = {_mm256_cvtph_ps(_mm256_castsi256_si128(halves)),
                          _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1))};
  __m512 values;
  __builtin_memcpy(&values, parts, sizeof(parts));
  return values;
}

#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps emulated_to_floats
#undef _mm512_mask_expand_epi8
#define _mm512_mask_expand_epi8 emulated_expand
#undef _mm512_mask_compress_epi8
#undef _mm512_cvtps_ph
#define _mm512_mask_compress_epi8 emulated_compress
#define _mm512_cvtps_ph(values, rounding) emulated_to_halves(values)
