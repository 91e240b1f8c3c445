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
    LINSPARSE_UNROLL
    for (int line = 0; line < Lines; ++line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past any object.
      __builtin_prefetch(reinterpret_cast<const void*>(address_ + line * kCacheLine), 0, 2);
    }
    address_ += stride_;
  }

 private:
  std::uintptr_t address_;
  std::uintptr_t stride_;
};

}  // namespace
}  // namespace linsparse::kernels
