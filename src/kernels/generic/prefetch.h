// Loading the next tile while this one is multiplied, so that memory and arithmetic overlap.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kCacheLine = 64;

/// Starts loading what lies `distance` bytes after `start` into the cache of this level.
template <int Bytes, int Level = 2>
LINSPARSE_INLINE void prefetch_bytes(const void* start, std::ptrdiff_t distance) {
  LINSPARSE_UNROLL
  for (int byte = 0; byte < Bytes; byte += kCacheLine) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(start) + distance + byte;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past any object.
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 4 - Level);
  }
}

/// Spreads a `Lookahead` evenly over a loop's iterations.
class Prefetcher {
 public:
  /// With nothing to load it aims at a constant, since prefetching an unmapped address is slow.
  LINSPARSE_INLINE Prefetcher(Lookahead lookahead, int iterations)
      : address_(
            reinterpret_cast<std::uintptr_t>(lookahead.size == 0 ? kNothing : lookahead.start)),
        stride_((lookahead.size + iterations - 1) / iterations) {}

  /// `Lines` is the most cache lines that one iteration may have to cover.
  template <int Lines>
  LINSPARSE_INLINE void advance() {
    part<Lines, 1>(0);
    address_ += stride_;
  }

  /// One of `Parts` shares of an iteration's lines. `advance<0>` follows the last.
  template <int Lines, int Parts>
  LINSPARSE_INLINE void part(int number) const {
    LINSPARSE_UNROLL
    for (int line = Lines * number / Parts; line < Lines * (number + 1) / Parts; ++line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past any object.
      __builtin_prefetch(reinterpret_cast<const void*>(address_ + line * kCacheLine));
    }
  }

 private:
  static constexpr std::uint8_t kNothing[32 * kCacheLine] = {};

  std::uintptr_t address_;
  std::uintptr_t stride_;
};

}  // namespace
}  // namespace linsparse::kernels
