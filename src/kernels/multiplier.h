// The kernels that lay out tiles and multiply by them. docs/kernels.md draws the layout.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/streams.h"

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
constexpr int kWidePanelBytes = kPanelRows * format::kBlockCols;
/// With more than one weight in 32 an outlier, the next width costs less.
constexpr int kWeightsPerOutlier = 32;
constexpr int kMaxOutliers = format::kBlockBytes / kWeightsPerOutlier;

struct __attribute__((packed)) Outlier {
  std::uint16_t position;  ///< Its byte in the wide tile of a whole block.
  std::int8_t value;
};

struct Tile {
  const std::uint8_t* lines;
  const Outlier* outliers;   ///< In the order of their panels.
  std::int16_t panel_bytes;  ///< From one panel to the next.
  std::int16_t panels;
  std::int16_t cols;  ///< A multiple of 32.
  std::int16_t bits;  ///< 4, 5 or 8.
  std::int16_t outlier_count;
  std::int16_t group_count = 0;  ///< See outlier_groups.h.
};

/// With its panels back to back, and no outliers. It is static so that code built for one
/// instruction set never lends its copy to another.
static constexpr Tile make_tile(const std::uint8_t* lines, int panels, int cols, int bits) {
  using Field = std::int16_t;
  const auto panel_bytes = Field(kPanelRows * cols * bits / 8);
  return {lines, nullptr, panel_bytes, Field(panels), Field(cols), Field(bits), 0};
}

/// Kernels take rows in groups, so whatever is indexed by a row of x needs room for a multiple of
/// this many. The extra rows count for nothing.
constexpr int kRowPadding = 16;

/// The columns of x that meet one tile, padded with zeros to a multiple of 64.
struct XSlice {
  const std::int8_t* values;  ///< `[rows][kBlockCols]`.
  const std::int32_t* row_sums;
  int rows;
};

constexpr int kSumStride = format::kBlockRows;
constexpr int kLeastScratchBytes = 4 * kWidePanelBytes;

/// What a thread's kernels keep from tile to tile. Its memory starts on cache lines, uninitialised.
struct Work {
  std::int32_t* sums;     ///< `[rows][kSumStride]`.
  std::uint32_t* excess;  ///< `[rows]`: what the weights' offsets have added to the sums.
  std::uint8_t* scratch;  ///< For outliers. At least the sums' size and `kLeastScratchBytes`.
  int scratch_state = 0;  ///< The kernels' note of what the scratch holds; 0 for nothing.
  bool is_first = true;   ///< The tile at hand overwrites the sums.
  bool is_last = true;    ///< The tile at hand completes them.
};

/// Its rows before `first_row` repeat those of the strip above, and are left out.
struct DecodedBlock {
  const format::Streams& streams;
  int first_row;
  int rows;
  int cols;
};

struct TileRoom {
  alignas(64) std::uint8_t wide[format::kBlockBytes];
  alignas(64) std::uint8_t narrow[format::kBlockBytes / 8 * 5];
  Outlier outliers[kMaxOutliers];
};

/// Memory to start loading, a little at a time, while a kernel computes.
struct Lookahead {
  const std::uint8_t* start;
  int size;
};

struct Multiplier {
  /// The narrowest tile with few enough outliers.
  Tile (*smallest_tile)(const DecodedBlock& block, TileRoom& room);
  /// The tile's weights, as `[panels * kPanelRows][kBlockCols]`.
  void (*unpack)(const Tile& tile, TileRoom& room, std::int8_t* weights);
  /// Fills a slice's values and row sums. `source` may be `values`.
  void (*pack_x)(const std::int8_t* source, std::ptrdiff_t stride, int rows, int cols,
                 std::int8_t* values, std::int32_t* row_sums);

  /// sums += x · tileᵀ.
  void (*multiply)(const Tile& tile, const XSlice& x, Work& work, Lookahead lookahead);
  /// The same for a block that is used only once, by way of a tile if x has enough rows for that.
  void (*multiply_once)(const DecodedBlock& block, const XSlice& x, Work& work, TileRoom& room);
};

extern const Multiplier kPortableMultiplier, kAvx2Multiplier, kAvxVnniMultiplier, kAvx512Multiplier,
    kAvx512MultiplierForAmd, kNeonMultiplier;

}  // namespace linsparse::kernels
