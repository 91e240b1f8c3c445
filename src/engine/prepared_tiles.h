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

  kernels::Tile tile(Index block, int rows, TileScratch& scratch) const override;
  bool may_have_outliers(int /*rows*/) const override { return has_outliers_; }
  kernels::Lookahead memory(Index block) const override;
  double nanoseconds_per_tile() const override;

  Index size_in_bytes() const;

 private:
  Pages storage_;  // Each tile's lines, followed by its outliers.
  std::vector<kernels::Tile> tiles_;
  bool has_outliers_;
};

}  // namespace linsparse::engine
