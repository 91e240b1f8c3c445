// Vector types, on which C++'s operators work lane by lane (a GCC and Clang extension).
//
// The algorithms in this folder are written once, over these types and the few primitives that
// each instruction set's simd.h adds. Everything is in an unnamed namespace, so each file that
// includes them gets its own copy, built with its own flags.
#pragma once

#include <cstddef>
#include <cstdint>

#ifndef LINSPARSE_VECTOR_BYTES
#error "Include an instruction set's simd.h first"
#endif

#define LINSPARSE_INLINE inline __attribute__((always_inline))
#ifdef LINSPARSE_SANITIZED  // Instrumenting the unrolled kernels would take minutes.
#define LINSPARSE_UNROLL
#else
#define LINSPARSE_UNROLL _Pragma("GCC unroll 32")
#endif

namespace linsparse::kernels {
namespace {

constexpr int kVectorBytes = LINSPARSE_VECTOR_BYTES;
constexpr int kInt32Lanes = kVectorBytes / 4;
/// Shuffles work within segments of 16 bytes.
constexpr int kSegmentBytes = 16;

using U8 = std::uint8_t __attribute__((vector_size(kVectorBytes)));
using I8 = std::int8_t __attribute__((vector_size(kVectorBytes)));
using U16 = std::uint16_t __attribute__((vector_size(kVectorBytes)));
using I16 = std::int16_t __attribute__((vector_size(kVectorBytes)));
using U32 = std::uint32_t __attribute__((vector_size(kVectorBytes)));
using U64 = std::uint64_t __attribute__((vector_size(kVectorBytes)));
using I32 = std::int32_t __attribute__((vector_size(kVectorBytes)));
using F32 = float __attribute__((vector_size(kVectorBytes)));
using Halves = std::uint16_t __attribute__((vector_size(kVectorBytes / 2)));
using Segment = std::uint8_t __attribute__((vector_size(kSegmentBytes)));

template <class T>
LINSPARSE_INLINE T load(const void* source) {
  T value;
  __builtin_memcpy(&value, source, sizeof(T));
  return value;
}

template <class T>
LINSPARSE_INLINE void store(void* target, T value) {
  __builtin_memcpy(target, &value, sizeof(T));
}

template <class T>
LINSPARSE_INLINE T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
LINSPARSE_INLINE T max(T a, T b) {
  return a > b ? a : b;
}

}  // namespace
}  // namespace linsparse::kernels
