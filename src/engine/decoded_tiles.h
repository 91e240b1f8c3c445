// Blocks that are decoded, or taken from a dense weight, when they are asked for.
#pragma once

#include "engine/tile_source.h"

namespace linsparse::engine {

class DecodedTiles final : public TileSource {
 public:
  /// Checks the weight's shape and the size of its index. Its bytes must outlive this object.
  DecodedTiles(const CompressedView& weight, const Options& options);
  DecodedTiles(Int8View dense, const Options& options);

  void multiply(Index block, const kernels::XSlice& x, kernels::Work& work,
                TileScratch& scratch) const override;
  double nanoseconds_per_tile() const override;

  /// A narrow tile if the block's weights suit one, and otherwise a wide one.
  kernels::Tile smallest_tile(Index block, TileScratch& scratch) const;

 private:
  kernels::DecodedBlock read(Index block, format::Streams& streams) const;

  CompressedView weight_;
  Int8View dense_;  // In place of the weight, unless it has no rows.
};

}  // namespace linsparse::engine
