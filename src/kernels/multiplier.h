// The kernels that lay out tiles and multiply by them.
#pragma once

#include <cstdint>

#include "format/streams.h"
#include "kernels/lookahead.h"

namespace linsparse::kernels {

// Tiles: a block's weights, laid out for dot-product instructions.
//
// A tile is up to 8 panels of 16 rows. A panel is a series of 64-byte lines, each holding 4
// consecutive columns (a quad) of all 16 rows: line q has row r's columns 4q … 4q + 3 at byte 4r.
// A narrow tile folds lines 2q and 2q + 1 into the low and high nibbles of one, as weight + 8. A
// weight outside −8 … 7 leaves a zero there and is listed as an outlier.

constexpr int kPanelRows = 16;
constexpr int kQuad = 4;
constexpr int kLineBytes = kPanelRows * kQuad;
constexpr int kNibbleOffset = 8;
/// With more than one weight in 32 an outlier, a narrow tile would be the slower one.
constexpr int kWeightsPerOutlier = 32;
constexpr int kMaxOutliers = format::kBlockBytes / kWeightsPerOutlier;

struct Outlier {
  std::uint8_t row;
  std::uint8_t col;
  std::int8_t value;
};

struct Tile {
  const std::uint8_t* lines;
  int panels;
  int cols;  ///< A multiple of 32.
  bool narrow;
  int outlier_count;
  const Outlier* outliers;
};

/// The columns of x that meet one tile. Rows are `format::kBlockCols` apart and padded with zeros.
struct XSlice {
  const std::int8_t* values;
  const std::int32_t* row_sums;
  int rows;
};

/// Sums are `[rows of x][kSumStride]`, and start on a cache line.
constexpr int kSumStride = format::kBlockRows;

/// Outliers meet 8 rows of x at a time, so their sums are `[rows of x / 8][kSumStride][8]`. x must
/// be readable up to a multiple of 8 rows.
constexpr int kOutlierLanes = 8;

struct Multiplier {
  /// Lays out a decoded block's rows from `first_row` on as a wide tile.
  void (*pack)(const format::Streams& streams, int first_row, int rows, int cols,
               std::uint8_t* lines);
  /// Returns the number of outliers, or −1 if there are too many for a narrow tile.
  int (*narrow)(const Tile& wide, std::uint8_t* lines, Outlier* outliers);
  void (*widen)(const Tile& narrow, std::uint8_t* lines);

  /// sums += x · tileᵀ, without the outliers.
  void (*multiply)(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead);
  /// outlier_sums += x · outliersᵀ. For one row of x, it adds to `sums` instead.
  void (*multiply_outliers)(const Tile& tile, const XSlice& x, std::int32_t* sums,
                            std::int32_t* outlier_sums, Lookahead lookahead);
  /// sums += outlier_sums, which have room for a multiple of 8 rows.
  void (*merge_outliers)(const std::int32_t* outlier_sums, int rows, std::int32_t* sums);

  /// From this many rows of x on, it pays to narrow a wide tile first; or to widen a narrow one.
  int narrow_from_rows;
  int widen_from_rows;
};

constexpr int kNever = INT32_MAX;

extern const Multiplier kPortableMultiplier, kAvx2Multiplier, kAvx512Multiplier, kNeonMultiplier;

}  // namespace linsparse::kernels
