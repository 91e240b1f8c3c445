#include "engine/prepared_tiles.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "codec/rows.h"
#include "engine/group_outliers.h"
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

int mask_bytes(const kernels::Tile& tile) {
  return tile.group_count * static_cast<int>(sizeof(kernels::GroupMask));
}

int stored_bytes(const kernels::Tile& tile) {
  return line_bytes(tile) +
         static_cast<int>(round_up(outlier_bytes(tile) + mask_bytes(tile), kernels::kLineBytes));
}

void place(kernels::Tile& tile, const std::uint8_t* storage) {
  tile.lines = storage;
  tile.outliers = reinterpret_cast<const kernels::Outlier*>(storage + line_bytes(tile));
}

}  // namespace

PreparedTiles::PreparedTiles(const DecodedTiles& source, int threads)
    : TileSource(source.grid(), source.kernels()),
      pages_(grid().padded_n() * grid().padded_k() + kernels::kGroupBytes),
      tiles_(grid().blocks()) {
  expect_writes(pages_->data(), pages_->size(), pages_->size() / 2);
  threads = thread_count(threads, grid().blocks(),
                         static_cast<double>(grid().blocks()) * source.nanoseconds_per_tile());
  PerWorker<TileScratch> scratch(threads);
  std::vector<std::vector<kernels::GroupMask>> masks(threads);
  std::atomic<Index> used{0};
  parallel_for_runs(grid().blocks(), threads, [&](Index block, int worker) {
    kernels::Tile tile = source.smallest_tile(block, *scratch[worker]);
    constexpr int kFewestToGroup = 16;
    if (kernels().group_multiplier != nullptr && tile.outlier_count >= kFewestToGroup) {
      group_outliers(scratch[worker]->room.outliers, tile.outlier_count, masks[worker]);
      tile.group_count = static_cast<std::int16_t>(masks[worker].size());
    }
    std::uint8_t* const lines = pages_->data() + used.fetch_add(stored_bytes(tile));
    std::memcpy(lines, tile.lines, line_bytes(tile));
    std::copy_n(reinterpret_cast<const std::uint8_t*>(tile.outliers), outlier_bytes(tile),
                lines + line_bytes(tile));
    std::copy_n(reinterpret_cast<const std::uint8_t*>(masks[worker].data()), mask_bytes(tile),
                lines + line_bytes(tile) + outlier_bytes(tile));
    place(tile, lines);
    tiles_[block] = tile;
  });
  const bool has_groups = std::any_of(
      tiles_.begin(), tiles_.end(), [](const kernels::Tile& tile) { return tile.group_count > 0; });
  stored_bytes_ = used + (has_groups ? kernels::kGroupBytes : 0);
  if (stored_bytes_ < kLeastPagedBytes) {
    move_to_heap();
  } else {
    pages_->shrink(stored_bytes_);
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
  const kernels::Lookahead lookahead = {next.lines, stored_bytes(next)};
  if (!groups_pay(tile, x.rows)) return kernels().multiplier->multiply(tile, x, work, lookahead);
  kernels::Tile lines = tile;
  lines.outlier_count = 0;
  // Both kernels prefetch, so that memory is never idle.
  const int share = std::min(lookahead.size / 2, tile.group_count * kernels::kGroupLookahead);
  const int rest = lookahead.size - share;
  kernels().multiplier->multiply(lines, x, work, {lookahead.start, rest});
  kernels().group_multiplier->multiply(tile, x, work.sums, {lookahead.start + rest, share});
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
