// Loading what comes next while a stream is coded, so that memory and arithmetic overlap.
#pragma once

#include "format/constants.h"
#include "kernels/generic/vector.h"
#include "kernels/rows.h"

namespace linsparse::kernels {
namespace {

/// Spreads `Rows` evenly over a loop's iterations. It may overshoot, since a varying count would be
/// mispredicted.
class RowPrefetcher {
 public:
  RowPrefetcher(Rows rows, int iterations)
      : address_(reinterpret_cast<std::uintptr_t>(rows.first)),
        stride_(rows.stride),
        each_time_((rows.count + iterations - 1) / iterations) {}

  LINSPARSE_INLINE void advance() {
    for (int row = 0; row < each_time_; ++row, address_ += stride_) {
      // A row's first line, if it straddles five, came with the block before.
      for (int col = 63; col < format::kBlockCols; col += 64) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the matrix.
        __builtin_prefetch(reinterpret_cast<const void*>(address_ + col), 0, 2);
      }
    }
  }

 private:
  std::uintptr_t address_;
  std::uintptr_t stride_;
  int each_time_;
};

}  // namespace
}  // namespace linsparse::kernels
