// The two XORs in a stream's header.
#pragma once

#include "format/codes.h"
#include "kernels/generic/vector.h"

namespace linsparse::kernels {
namespace {

inline format::Checksum checksum(const std::uint8_t* bytes, int size) {
  constexpr int kVectors = format::kHeaderSizeUnit / kVectorBytes;  // It divides every size.
  U64 lanes[2] = {};
  for (int i = 0; i < size; i += format::kHeaderSizeUnit) {
    for (int v = 0; v < kVectors; ++v) lanes[v % 2] ^= load<U64>(bytes + i + v * kVectorBytes);
  }
  const U64 all = lanes[0] ^ lanes[1];
  std::uint64_t word = 0;
  for (int lane = 0; lane < kVectorBytes / 8; ++lane) word ^= all[lane];
  word ^= word >> 32;
  word ^= word >> 16;
  return {static_cast<std::uint8_t>(word), static_cast<std::uint8_t>(word >> 8)};
}

}  // namespace
}  // namespace linsparse::kernels
