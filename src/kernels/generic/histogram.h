// Counting byte values. A table increment for each byte is bound by stores, so the values that
// quantised weights mostly take are counted by vector comparisons instead.
#pragma once

#include "kernels/generic/vector.h"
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

/// Appends a line's marked bytes to `out`, and perhaps some more. No predictor can tell how many
/// there are, so they go four at a time, which is nearly always once.
LINSPARSE_INLINE void copy_marked(const std::uint8_t* line, std::uint64_t marks,
                                  std::uint8_t* out) {
  do {
    for (int i = 0; i < 4; ++i, marks &= marks - 1) {
      *out++ = line[__builtin_ctzll(marks | std::uint64_t{1} << 63)];
    }
  } while (marks != 0);
}

/// Falls back on the table if too many values lie outside the common ones.
inline void count_values(const std::uint8_t* bytes, int size, std::uint32_t* counts) {
  constexpr std::uint8_t kReach = 9;  // Values −9 … 8 are the common ones.
  constexpr int kMostRare = format::kMaxStreamBytes / 16;
  std::uint8_t rare[kMostRare + 64];
  int rare_count = 0;
  for (const std::uint8_t* line = bytes; line < bytes + size; line += 64) {
    std::uint64_t marks = 0;
    for (int i = 0; i < 64; i += kVectorBytes) {
      marks |= bits_above(load<U8>(line + i) + kReach, 2 * kReach - 1) << i;
    }
    copy_marked(line, marks, rare + rare_count);
    rare_count += __builtin_popcountll(marks);
    if (rare_count > kMostRare) return count_by_table(bytes, size, counts);
  }
  for (int i = 0; i < rare_count; ++i) ++counts[rare[i]];
  for (int first = -kReach; first < kReach; first += kValuesAtOnce)
    count_by_comparing(bytes, size, first, counts);
}

}  // namespace
}  // namespace linsparse::kernels
