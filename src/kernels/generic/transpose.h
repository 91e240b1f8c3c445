// Transposing small matrices, one in each 16-byte segment.
#pragma once

#include "kernels/generic/vector.h"

namespace linsparse::kernels {
namespace {

/// Write an element's place as the bits of its vector's number, then those of its position in the
/// segment. Each round rotates those bits left by one, so a few rounds make any transposition.
template <int Rounds, class Vector, int Count>
LINSPARSE_INLINE void interleave(Vector (&vectors)[Count]) {
  LINSPARSE_UNROLL
  for (int round = 0; round < Rounds; ++round) {
    Vector zipped[Count];
    LINSPARSE_UNROLL
    for (int i = 0; i < Count / 2; ++i) {
      zipped[2 * i] = zip_low(vectors[i], vectors[i + Count / 2]);
      zipped[2 * i + 1] = zip_high(vectors[i], vectors[i + Count / 2]);
    }
    LINSPARSE_UNROLL
    for (int i = 0; i < Count; ++i) vectors[i] = zipped[i];
  }
}

}  // namespace
}  // namespace linsparse::kernels
