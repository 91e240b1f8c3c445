// Where the driver gets its weights: from compressed bytes, or from a prepared layer.
#pragma once

#include "format/grid.h"
#include "kernels/dispatch.h"

namespace linsparse::engine {

/// One thread's room for the block at hand.
struct TileScratch {
  format::Streams streams;
  kernels::TileRoom room;
};

class TileSource {
 public:
  TileSource(const format::Grid& grid, const kernels::KernelSet& kernels)
      : grid_(grid), kernels_(kernels) {}
  virtual ~TileSource() = default;

  const format::Grid& grid() const { return grid_; }
  const kernels::KernelSet& kernels() const { return kernels_; }

  /// Adds the product of x with a block, without its repeated rows, to the work's sums.
  virtual void multiply(Index block, const kernels::XSlice& x, kernels::Work& work,
                        TileScratch& scratch) const = 0;
  /// About what getting a block costs.
  virtual double nanoseconds_per_tile() const = 0;

 private:
  format::Grid grid_;
  const kernels::KernelSet& kernels_;
};

}  // namespace linsparse::engine
