#include "engine/prepared_tiles.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "codec/rows.h"
#include "support/copy.h"
#include "support/parallel.h"

namespace linsparse::engine {
namespace {

constexpr double kReadNanoseconds = 250;
/// Below this, rounding up to whole pages would waste a noticeable share.
constexpr Index kLeastPagedBytes = Index{256} << 10;

int line_bytes(const kernels::Tile& tile) { return tile.panels * tile.panel_bytes; }

int outlier_bytes(const kernels::Tile& tile) {
  return tile.outlier_count * static_cast<int>(sizeof(kernels::Outlier));
}

int stored_bytes(const kernels::Tile& tile) {
  return line_bytes(tile) + static_cast<int>(round_up(outlier_bytes(tile), kernels::kLineBytes));
}

void place(kernels::Tile& tile, const std::uint8_t* storage) {
  tile.lines = storage;
  tile.outliers = reinterpret_cast<const kernels::Outlier*>(storage + line_bytes(tile));
}

}  // namespace

PreparedTiles::PreparedTiles(const DecodedTiles& source, int threads)
    : TileSource(source.grid(), source.kernels()),
      pages_(grid().padded_n() * grid().padded_k()),
      tiles_(grid().blocks()) {
  expect_writes(pages_->data(), pages_->size(), pages_->size() / 2);
  threads = thread_count(threads, grid().blocks(),
                         static_cast<double>(grid().blocks()) * source.nanoseconds_per_tile());
  PerWorker<TileScratch> scratch(threads);
  std::atomic<Index> used{0};
  parallel_for_runs(grid().blocks(), threads, [&](Index block, int worker) {
    kernels::Tile tile = source.smallest_tile(block, *scratch[worker]);
    std::uint8_t* const lines = pages_->data() + used.fetch_add(stored_bytes(tile));
    std::memcpy(lines, tile.lines, line_bytes(tile));
    std::copy_n(reinterpret_cast<const std::uint8_t*>(tile.outliers), outlier_bytes(tile),
                lines + line_bytes(tile));
    place(tile, lines);
    tiles_[block] = tile;
  });
  stored_bytes_ = used;
  if (used < kLeastPagedBytes) {
    move_to_heap();
  } else {
    pages_->shrink(used);
    stored_bytes_ = pages_->size();
  }
}

void PreparedTiles::move_to_heap() {
  heap_ = Buffer<std::uint8_t>(stored_bytes_);
  std::memcpy(heap_.data(), pages_->data(), stored_bytes_);
  for (kernels::Tile& tile : tiles_) place(tile, heap_.data() + (tile.lines - pages_->data()));
  pages_.reset();
}

void PreparedTiles::multiply(Index block, const kernels::XSlice& x, kernels::Work& work,
                             TileScratch& /*scratch*/) const {
  const kernels::Tile& tile = tiles_[block];
  const kernels::Tile& next = &tile == &tiles_.back() ? tile : tiles_[block + 1];
  kernels().multiplier->multiply(tile, x, work, {next.lines, stored_bytes(next)});
}

double PreparedTiles::nanoseconds_per_tile() const { return kReadNanoseconds; }

void PreparedTiles::read(MatrixView<std::int8_t> dense, int threads) const {
  constexpr double kUnpackNanoseconds = 8000;
  threads = thread_count(threads, grid().blocks(),
                         static_cast<double>(grid().blocks()) * kUnpackNanoseconds);
  PerWorker<kernels::TileRoom> rooms(threads);
  PerWorker<std::int8_t> weights(threads, format::kBlockBytes);
  parallel_for_runs(grid().blocks(), threads, [&](Index block, int worker) {
    kernels().multiplier->unpack(tiles_[block], *rooms[worker], weights[worker]);
    const BlockExtent extent = grid().extent(block);
    const auto part = codec::part_in_block(dense, extent, extent.repeated_rows);
    copy_matrix(Int8View(weights[worker], part.rows(), part.cols(), format::kBlockCols, 1), part);
  });
}

Index PreparedTiles::size_in_bytes() const {
  return stored_bytes_ + static_cast<Index>(tiles_.size() * sizeof(kernels::Tile));
}

}  // namespace linsparse::engine
