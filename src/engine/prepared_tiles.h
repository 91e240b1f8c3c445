// Tiles that are decoded once and kept.
#pragma once

#include <vector>

#include "engine/decoded_tiles.h"
#include "support/pages.h"

namespace linsparse::engine {

/// Keeps each tile narrow where it can. With few rows of x the product is bound by memory, so fewer
/// bytes take less time.
class PreparedTiles final : public TileSource {
 public:
  PreparedTiles(const DecodedTiles& source, int threads);

  const kernels::Tile& tile(Index block, int rows, TileScratch& scratch) const override;
  kernels::Lookahead memory(Index block) const override;
  double nanoseconds_per_tile() const override;

  Index size_in_bytes() const;

 private:
  Pages storage_;  // Each tile's lines, followed by its outliers.
  std::vector<kernels::Tile> tiles_;
};

}  // namespace linsparse::engine
