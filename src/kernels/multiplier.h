// The kernels that lay out tiles and multiply by them. docs/kernels.md draws the layout.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/streams.h"
#include "kernels/lookahead.h"

namespace linsparse::kernels {

// Tiles: a block's weights, laid out for dot-product instructions.
//
// A tile is up to 8 panels of 16 rows. A panel is a series of 64-byte lines, each holding 4
// consecutive columns (a quad) of all 16 rows: line q has row r's columns 4q … 4q + 3 at byte 4r.
// That is a wide tile, of 8 bits. A narrow one folds each 8 lines (a slab) into 4 or 5, as
// generic/folding.h says. A weight that does not fit leaves a zero, and is listed as an outlier.

constexpr int kPanelRows = 16;
constexpr int kQuad = 4;
constexpr int kLineBytes = kPanelRows * kQuad;
constexpr int kSlabQuads = format::kSlabCols / kQuad;
constexpr int kWideBits = 8;
/// With more than one weight in 32 an outlier, the next width costs less.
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
  int bits;  ///< 4, 5 or 8.
  int outlier_count;
  const Outlier* outliers;  ///< In the order of their panels.
};

/// Static, so that code built for one instruction set never lends its copy to another.
static constexpr int panel_bytes(const Tile& tile) {
  return tile.cols * tile.bits * (kPanelRows / 8);
}

/// Outliers meet a group of 8 rows of x at a time, for which x and the sums are transposed.
constexpr int kGroupRows = 8;

/// The columns of x that meet one tile, padded with zeros to a multiple of 64.
struct XSlice {
  const std::int8_t* values;  ///< `[rows][kBlockCols]`.
  const std::int32_t* row_sums;
  const std::int8_t* transposed;  ///< `[rows / 8][kBlockCols][8]`, or null.
  int rows;
};

constexpr int kSumStride = format::kBlockRows;

/// Room for a task's sums, for a multiple of 8 rows. It starts on a cache line, uninitialised.
struct Sums {
  std::int32_t* values;      ///< `[rows][kSumStride]`.
  std::int32_t* transposed;  ///< `[rows / 8][kSumStride][8]`: what outliers have added.
  std::uint32_t* excess;     ///< `[rows]`: what the weights' offsets have added.
  bool is_first = true;      ///< The tile at hand overwrites the sums.
  bool is_last = false;      ///< It settles the transposed sums and the excess, into `values`.
  int transposed_rows = 0;   ///< 0 until the transposed sums are first used.
};

struct Multiplier {
  /// Lays out a decoded block's rows from `first_row` on as a wide tile.
  void (*pack)(const format::Streams& streams, int first_row, int rows, int cols,
               std::uint8_t* lines);
  /// The narrowest tile with few enough outliers, which may be `wide` itself.
  Tile (*narrow)(const Tile& wide, std::uint8_t* lines, Outlier* outliers);

  /// Fills a slice's values and row sums. `source` may be `values`.
  void (*pack_x)(const std::int8_t* source, std::ptrdiff_t stride, int rows, int cols,
                 std::int8_t* values, std::int32_t* row_sums);
  /// Transposes one group of a slice's values. All 8 rows must be readable.
  void (*transpose_x)(const std::int8_t* values, int cols, std::int8_t* transposed);

  /// sums += x · tileᵀ.
  void (*multiply)(const Tile& tile, const XSlice& x, Sums& sums, Lookahead lookahead);

  /// From this many rows of x on, it pays to narrow a tile that is used only once.
  int narrow_from_rows;
  /// A slice of 2 up to this many rows meets outliers faster if it is also transposed.
  int most_transposed_rows;
};

constexpr int kNoLimit = INT32_MAX;

extern const Multiplier kPortableMultiplier, kAvx2Multiplier, kAvx512Multiplier,
    kAvx512MultiplierForAmd, kNeonMultiplier;

}  // namespace linsparse::kernels
