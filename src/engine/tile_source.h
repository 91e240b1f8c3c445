// Where the driver gets its weights: from compressed bytes, or from a prepared layer.
#pragma once

#include <cstdint>

#include "format/grid.h"
#include "kernels/dispatch.h"

namespace linsparse::engine {

/// One thread's room for the tile at hand.
struct TileScratch {
  kernels::Tile tile;
  format::Streams streams;
  alignas(64) std::uint8_t wide[format::kBlockBytes];
  alignas(64) std::uint8_t narrow[format::kBlockBytes * 5 / 8];
  kernels::Outlier outliers[kernels::kMaxOutliers];
};

class TileSource {
 public:
  TileSource(const format::Grid& grid, const kernels::KernelSet& kernels)
      : grid_(grid), kernels_(kernels) {}
  virtual ~TileSource() = default;

  const format::Grid& grid() const { return grid_; }
  const kernels::KernelSet& kernels() const { return kernels_; }

  /// A block without its repeated rows, in the form that is fastest for `rows` rows of x.
  virtual const kernels::Tile& tile(Index block, int rows, TileScratch& scratch) const = 0;
  /// What to prefetch for a block while the one before it is multiplied.
  virtual kernels::Lookahead memory(Index block) const = 0;
  /// About what `tile` costs.
  virtual double nanoseconds_per_tile() const = 0;

 private:
  format::Grid grid_;
  const kernels::KernelSet& kernels_;
};

}  // namespace linsparse::engine
