// Tiles that are decoded when they are asked for.
#pragma once

#include "engine/tile_source.h"

namespace linsparse::engine {

class DecodedTiles final : public TileSource {
 public:
  /// Checks the weight's shape and the size of its index. Its bytes must outlive this object.
  DecodedTiles(const CompressedView& weight, const Options& options);
  DecodedTiles(Int8View dense, const Options& options);

  const kernels::Tile& tile(Index block, int rows, TileScratch& scratch) const override;
  kernels::Lookahead memory(Index /*block*/) const override {
    return {};
  }  // The decoder prefetches.
  double nanoseconds_per_tile() const override;

  /// A narrow tile if the block's weights suit one, and otherwise a wide one.
  kernels::Tile smallest_tile(Index block, TileScratch& scratch) const;

 private:
  kernels::Tile wide_tile(Index block, TileScratch& scratch) const;

  CompressedView weight_;
  Int8View dense_;
};

}  // namespace linsparse::engine
