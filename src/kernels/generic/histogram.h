// Counting byte values. A table increment for each byte is bound by stores, so the values that
// quantised weights mostly take are counted by vector comparisons instead.
#pragma once

#include "kernels/generic/marks.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

/// Neighbouring bytes count in tables of their own, or equal ones would wait for each other.
inline void count_by_table(const std::uint8_t* bytes, int size, std::uint32_t* counts) {
  constexpr int kTables = 4;
  std::uint16_t tables[kTables][256] = {};
  for (int i = 0; i < size; i += 8) {
    const auto word = load<std::uint64_t>(bytes + i);
    for (int byte = 0; byte < 8; ++byte) ++tables[byte % kTables][word >> 8 * byte & 0xFF];
  }
  for (const auto& table : tables) {
    for (int value = 0; value < 256; ++value) counts[value] += table[value];
  }
}

constexpr int kValuesAtOnce = 6;

/// Counts a few values from `first` on.
LINSPARSE_INLINE void count_by_comparing(const std::uint8_t* bytes, int size, int first,
                                         std::uint32_t* counts) {
  constexpr int kMostBytes = 128 * kVectorBytes;  // So that no byte lane overflows.
  for (int start = 0; start < size; start += kMostBytes) {
    U8 lanes[kValuesAtOnce] = {};
    for (int i = start; i < min(size, start + kMostBytes); i += kVectorBytes) {
      LINSPARSE_UNROLL
      for (int v = 0; v < kValuesAtOnce; ++v)
        lanes[v] -= U8(load<U8>(bytes + i) == std::uint8_t(first + v));
    }
    for (int v = 0; v < kValuesAtOnce; ++v) {
      std::uint8_t totals[kVectorBytes];
      store(totals, lanes[v]);
      std::uint16_t sum = 0;
      for (const std::uint8_t total : totals) sum += total;
      counts[std::uint8_t(first + v)] += sum;
    }
  }
}

/// Falls back on the table if too many values lie outside the common ones.
inline void count_values(const std::uint8_t* bytes, int size, std::uint32_t* counts) {
  constexpr std::uint8_t kReach = 9;  // Values −9 … 8 are the common ones.
  Marks rare;
  for (int line = 0; line < size / 64; ++line) {
    std::uint64_t marked = 0;
    for (int i = 0; i < 64; i += kVectorBytes) {
      marked |= bits_above(load<U8>(bytes + line * 64 + i) + kReach, 2 * kReach - 1) << i;
    }
    rare.add_line(marked);
    if (rare.count() > format::kMaxStreamBytes / 16) return count_by_table(bytes, size, counts);
  }
  rare.take_each([&](unsigned line, unsigned byte) { ++counts[bytes[line * 64 + byte]]; });
  for (int first = -kReach; first < kReach; first += kValuesAtOnce)
    count_by_comparing(bytes, size, first, counts);
}

}  // namespace
}  // namespace linsparse::kernels
