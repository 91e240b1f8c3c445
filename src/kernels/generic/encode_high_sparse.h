// Encoding a high-sparse stream.
#pragma once

#include "kernels/generic/encode.h"

namespace linsparse::kernels {
namespace {

/// Here a run's code depends on the room left in the packet, so it goes one code at a time.
inline int encode_high_sparse(const std::uint8_t* bytes, int size, const CodeBook& book,
                              Rows upcoming, std::uint64_t* packets) {
  using format::kLongestRun;
  constexpr int kLongestShortRun = 4;
  struct Runs {
    Code codes[kLongestRun + 1];
  };
  static constexpr Runs kRuns = [] {
    Runs runs{};
    for (int length = 1; length <= kLongestRun; ++length)
      runs.codes[length] = format::run_code(format::kHighSparse, length);
    return runs;
  }();

  RowPrefetcher prefetcher(upcoming, format::kBlockRows);
  for (int count = 0, position = 0;; ++count) {
    if (count % 4 == 0) prefetcher.advance();
    const int window = min(format::kMaxPacketYield, size - position);
    const std::uint64_t others = find_others(bytes + position, book.run_value);
    std::uint64_t packet = 0;
    int bits = 0;
    const auto append = [&](Code code) {
      if (bits + code.length > kPacketBits) {
        packet |= kOnes << bits;
        return false;
      }
      packet |= std::uint64_t{code.bits} << bits;
      bits += code.length;
      return true;
    };

    int taken = 0;
    while (taken < window) {
      if ((others >> taken & 1) != 0) {
        if (!append(book.codes[bytes[position + taken]])) break;
        ++taken;
        continue;
      }
      const int run = min(__builtin_ctzll(others >> taken | 1 << kLongestRun), window - taken);
      const bool is_long =
          run == kLongestRun && bits + kRuns.codes[kLongestRun].length <= kPacketBits;
      const int length = is_long ? kLongestRun : min(run, kLongestShortRun);
      if (!append(kRuns.codes[length])) break;
      taken += length;
    }
    position += taken;

    const bool is_last = position == size && append(format::kEndMark);
    packets[count] = packet;
    if (is_last) return length_in_bytes(count, bits);
  }
}

}  // namespace
}  // namespace linsparse::kernels
