// The two XORs in a stream's header.
#pragma once

#include <cstdint>

#include "support/arithmetic.h"

namespace linsparse::codec {

struct Checksum {
  std::uint8_t even;
  std::uint8_t odd;
};

/// `size` is a multiple of 128, as every stream's is.
inline Checksum checksum(const std::uint8_t* bytes, int size) {
  using Vector = std::uint64_t __attribute__((vector_size(16)));
  Vector lanes[4] = {};
  for (const std::uint8_t* const end = bytes + size; bytes < end; bytes += sizeof(lanes)) {
    for (int i = 0; i < 4; ++i) lanes[i] ^= read_word<Vector>(bytes + i * sizeof(Vector));
  }
  const Vector all = lanes[0] ^ lanes[1] ^ lanes[2] ^ lanes[3];
  std::uint64_t word = all[0] ^ all[1];
  word ^= word >> 32;
  word ^= word >> 16;
  return {static_cast<std::uint8_t>(word), static_cast<std::uint8_t>(word >> 8)};
}

}  // namespace linsparse::codec
