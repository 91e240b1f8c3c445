// The kernels of the float16 layer.
//
// A weight is kept in panels of 32 rows. A panel is a series of 64-byte lines, one for each column.
// Vector lanes therefore run along n, and each lane adds its products in the order of k.
#pragma once

#include <cstddef>
#include <cstdint>

namespace linsparse::kernels {

constexpr int kHalfPanelRows = 32;

/// The same columns, at most `kBlockCols`, of the panels of one strip.
struct HalfTile {
  const std::uint16_t* lines;
  std::ptrdiff_t panel_stride;  ///< In elements.
  int panels;
  int cols;
};

struct HalfMultiplier {
  /// Converts `count` float16 values to float32.
  void (*widen)(const std::uint16_t* halves, int count, float* floats);
  /// sums += x · tileᵀ, where x is `[rows][kBlockCols]` and the sums are `[rows][kSumStride]`.
  void (*multiply)(const HalfTile& tile, const float* x, int rows, float* sums);
  /// Adds the bias to one row of sums and rounds them. Returns whether all `count` results are
  /// finite. The sums and the bias are padded to whole panels.
  bool (*finish)(const float* sums, const float* bias, int count, std::uint16_t* halves);
};

extern const HalfMultiplier kPortableHalfMultiplier, kAvx2HalfMultiplier, kAvx512HalfMultiplier,
    kNeonHalfMultiplier;

}  // namespace linsparse::kernels
