#include "engine/prepared_tiles.h"

#include <atomic>
#include <cstring>

#include "support/parallel.h"
#include "support/scratch.h"

namespace linsparse::engine {
namespace {

constexpr double kReadNanoseconds = 400;

int line_bytes(const kernels::Tile& tile) { return tile.panels * tile.panel_bytes; }

int outlier_bytes(const kernels::Tile& tile) {
  return tile.outlier_count * static_cast<int>(sizeof(kernels::Outlier));
}

int stored_bytes(const kernels::Tile& tile) {
  return line_bytes(tile) + static_cast<int>(round_up(outlier_bytes(tile), kernels::kLineBytes));
}

}  // namespace

PreparedTiles::PreparedTiles(const DecodedTiles& source, int threads)
    : TileSource(source.grid(), source.kernels()),
      storage_(grid().padded_n() * grid().padded_k()),
      tiles_(grid().blocks()) {
  expect_writes(storage_.data(), storage_.size(), storage_.size() / 2);
  threads = thread_count(threads, grid().blocks(),
                         static_cast<double>(grid().blocks()) * source.nanoseconds_per_tile());
  PerWorker<TileScratch> scratch(threads);
  std::atomic<Index> used{0};
  parallel_for_runs(grid().blocks(), threads, [&](Index block, int worker) {
    kernels::Tile tile = source.smallest_tile(block, *scratch[worker]);
    std::uint8_t* const lines = storage_.data() + used.fetch_add(stored_bytes(tile));
    auto* const outliers = reinterpret_cast<kernels::Outlier*>(lines + line_bytes(tile));
    std::memcpy(lines, tile.lines, line_bytes(tile));
    std::copy_n(tile.outliers, tile.outlier_count, outliers);
    tile.lines = lines;
    tile.outliers = outliers;
    tiles_[block] = tile;
  });
  storage_.shrink(used);
}

const kernels::Tile& PreparedTiles::tile(Index block, int /*rows*/,
                                         TileScratch& /*scratch*/) const {
  return tiles_[block];
}

kernels::Lookahead PreparedTiles::memory(Index block) const {
  return {tiles_[block].lines, stored_bytes(tiles_[block])};
}

double PreparedTiles::nanoseconds_per_tile() const { return kReadNanoseconds; }

Index PreparedTiles::size_in_bytes() const {
  return storage_.size() + static_cast<Index>(tiles_.size() * sizeof(kernels::Tile));
}

}  // namespace linsparse::engine
