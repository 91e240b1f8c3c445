#include "engine/decoded_tiles.h"

#include "codec/block_decoder.h"
#include "codec/rows.h"
#include "format/checks.h"

namespace linsparse::engine {

DecodedTiles::DecodedTiles(const CompressedView& weight, const Options& options)
    : TileSource({weight.n, weight.k}, kernels::select(options)), weight_(weight) {
  check_weight(weight, options.strict);
}

DecodedTiles::DecodedTiles(Int8View dense, const Options& options)
    : TileSource({dense.rows(), dense.cols()}, kernels::select(options)), dense_(dense) {}

kernels::Tile DecodedTiles::wide_tile(Index block, TileScratch& scratch) const {
  const BlockExtent extent = grid().extent(block);
  const auto first_row = static_cast<int>(extent.repeated_rows);
  const auto rows = static_cast<int>(extent.rows);
  const auto cols = static_cast<int>(extent.cols);
  if (dense_.rows() == 0) {
    codec::decode_block(weight_, block, extent, kernels(), scratch.streams);
  } else {
    codec::copy_to_streams(codec::part_in_block(dense_, extent, 0), extent, scratch.streams);
  }
  kernels().multiplier->pack(scratch.streams, first_row, rows, cols, scratch.wide);
  return kernels::make_tile(scratch.wide, (rows - first_row) / kernels::kPanelRows, cols,
                            kernels::kWideBits);
}

kernels::Tile DecodedTiles::smallest_tile(Index block, TileScratch& scratch) const {
  return kernels().multiplier->narrow(wide_tile(block, scratch), scratch.narrow, scratch.outliers);
}

const kernels::Tile& DecodedTiles::tile(Index block, int rows, TileScratch& scratch) const {
  const bool narrows = rows >= kernels().multiplier->narrow_from_rows;
  return scratch.tile = narrows ? smallest_tile(block, scratch) : wide_tile(block, scratch);
}

double DecodedTiles::nanoseconds_per_tile() const { return codec::kDecodeNanoseconds; }

}  // namespace linsparse::engine
