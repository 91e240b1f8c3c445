// Tiles that are decoded once and kept.
#pragma once

#include <optional>
#include <vector>

#include "engine/decoded_tiles.h"
#include "support/pages.h"
#include "support/scratch.h"

namespace linsparse::engine {

/// Keeps each tile narrow where it can. With few rows of x the product is bound by memory, so fewer
/// bytes take less time.
class PreparedTiles final : public TileSource {
 public:
  PreparedTiles(const DecodedTiles& source, int threads);

  void multiply(Index block, const kernels::XSlice& x, kernels::Work& work,
                TileScratch& scratch) const override;
  double nanoseconds_per_tile() const override;

  /// Fills `dense`, which is `[n, k]`.
  void read(MatrixView<std::int8_t> dense, int threads) const;
  Index size_in_bytes() const;

 private:
  void move_to_heap();

  // Each tile's lines, followed by its outliers and their groups' masks, are in one of these.
  std::optional<Pages> pages_;
  Buffer<std::uint8_t> heap_;
  Index stored_bytes_ = 0;
  std::vector<kernels::Tile> tiles_;
};

}  // namespace linsparse::engine
