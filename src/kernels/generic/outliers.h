// Going through a narrow tile's outliers.
#pragma once

#include "kernels/generic/prefetch.h"
#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

#ifdef __AVX512F__  // A consumer's -march can bring it to any kernel set.
#include <immintrin.h>
#endif

namespace linsparse::kernels {
namespace {

// An outlier's position is 3 bits of panel, 6 of quad, 4 of row and 2 of column.
#if defined(__AVX512F__) && defined(__BMI2__)  // With only AVX2, pext may take dozens of cycles.
LINSPARSE_INLINE std::size_t row_of(std::size_t position) { return _pext_u64(position, 0x703C); }
LINSPARSE_INLINE std::size_t col_of(std::size_t position) { return _pext_u64(position, 0x0FC3); }
#else
LINSPARSE_INLINE std::size_t row_of(std::size_t position) {
  return (position >> 8 & 0x70) | (position >> 2 & 15);
}
LINSPARSE_INLINE std::size_t col_of(std::size_t position) {
  return (position >> 4 & 0xFC) | (position & 3);
}
#endif

/// The outliers that are yet to be visited. It prefetches on the way, so that memory is never idle.
class OutlierCursor {
 public:
  /// Takes a share off the lookahead, in line with the time that outliers and lines will take.
  LINSPARSE_INLINE OutlierCursor(const Tile& tile, int rows, Lookahead& lookahead)
      : next_(tile.outliers), end_(next_ + tile.outlier_count), prefetcher_({}, 1) {
    const int bursts = tile.outlier_count / kBurst;
    if (bursts == 0) return;
    const int share = min(bursts * kCacheLine, lookahead.size * tile.outlier_count /
                                                   (tile.outlier_count + kOutliersPerRow * rows));
    lookahead.size -= share;
    prefetcher_ = Prefetcher({lookahead.start + lookahead.size, share}, bursts);
  }

  /// Calls `use(position, value)` for those before a panel's start, and moves past them.
  template <class Use>
  LINSPARSE_INLINE void visit(Use use, std::size_t end_panel = format::kBlockRows / kPanelRows) {
    const std::size_t limit = end_panel * kWidePanelBytes;
    for (; end_ - next_ >= kBurst && next_[kBurst - 1].position < limit; next_ += kBurst) {
      prefetcher_.advance<1>();
      // Positions are read first: they are the stores' addresses, for which later loads may wait.
      std::size_t positions[kBurst];
      int values[kBurst];
      LINSPARSE_UNROLL
      for (int i = 0; i < kBurst; ++i) {
        positions[i] = next_[i].position;
        values[i] = next_[i].value;
      }
      LINSPARSE_UNROLL
      for (int i = 0; i < kBurst; ++i) use(positions[i], values[i]);
    }
    for (; next_ < end_ && next_->position < limit; ++next_) use(next_->position, next_->value);
  }

 private:
  /// This many outliers take about as long as the lines do for one row of x.
  static constexpr int kOutliersPerRow = 256;
  static constexpr int kBurst = 4;

  const Outlier* next_;
  const Outlier* end_;
  Prefetcher prefetcher_;
};

/// Multiplies them one by one, which is best for one row of x or a few outliers. The sums must hold
/// the tile's other products.
LINSPARSE_INLINE void multiply_each(OutlierCursor outliers, const XSlice& x,
                                    std::int32_t* signed_sums) {
  auto* const sums =
      reinterpret_cast<std::uint32_t*>(signed_sums);  // They wrap while they hold an excess.
  const std::int8_t* const values = x.values;
  const int rows = x.rows;
  if (rows == 1) {
    return outliers.visit([=](std::size_t position, int weight) __attribute__((always_inline)) {
      sums[row_of(position)] += weight * values[col_of(position)];
    });
  }
  outliers.visit([=](std::size_t position, int weight) {
    for (int row = 0; row < rows; ++row) {
      sums[row * kSumStride + row_of(position)] +=
          weight * values[row * format::kBlockCols + col_of(position)];
    }
  });
}

}  // namespace
}  // namespace linsparse::kernels
