// Loading the next tile while this one is multiplied, so that memory and arithmetic overlap.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kCacheLine = 64;

/// Spreads a `Lookahead` evenly over a loop's iterations.
class Prefetcher {
 public:
  /// With nothing to load it aims at itself, since prefetching an unmapped address is slow.
  Prefetcher(Lookahead lookahead, int iterations)
      : address_(lookahead.size == 0 ? reinterpret_cast<std::uintptr_t>(this)
                                     : reinterpret_cast<std::uintptr_t>(lookahead.start)),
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
  std::uintptr_t address_;
  std::uintptr_t stride_;
};

}  // namespace
}  // namespace linsparse::kernels
