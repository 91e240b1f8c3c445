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

kernels::DecodedBlock DecodedTiles::read(Index block, format::Streams& streams) const {
  const BlockExtent extent = grid().extent(block);
  if (dense_.rows() == 0) {
    codec::decode_block(weight_, block, extent, kernels(), streams);
  } else {
    codec::copy_to_streams(codec::part_in_block(dense_, extent, 0), extent, streams);
  }
  return {streams, static_cast<int>(extent.repeated_rows), static_cast<int>(extent.rows),
          static_cast<int>(extent.cols)};
}

kernels::Tile DecodedTiles::smallest_tile(Index block, TileScratch& scratch) const {
  return kernels().multiplier->smallest_tile(read(block, scratch.streams), scratch.room);
}

void DecodedTiles::multiply(Index block, const kernels::XSlice& x, kernels::Work& work,
                            TileScratch& scratch) const {
  kernels().multiplier->multiply_once(read(block, scratch.streams), x, work, scratch.room);
}

double DecodedTiles::nanoseconds_per_tile() const { return codec::kDecodeNanoseconds; }

}  // namespace linsparse::engine
