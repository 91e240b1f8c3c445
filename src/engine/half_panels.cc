#include "engine/half_panels.h"

#include <algorithm>

#include "codec/block_decoder.h"
#include "support/copy.h"
#include "support/parallel.h"
#include "support/scratch.h"

namespace linsparse::engine {
namespace {

using format::kBlockCols;
using format::kBlockRows;
using kernels::kHalfPanelRows;

constexpr Index kHalfBytes = sizeof(Half);
constexpr double kNanosecondsPerWeight = 0.5;

}  // namespace

// New pages hold zeros, which are the last panel's padding.
HalfPanels::HalfPanels(Index n, Index k, const Options& options)
    : grid_(n, k),
      kernels_(kernels::select(options)),
      pages_(round_up(n, kHalfPanelRows) * k * kHalfBytes) {
  expect_writes(pages_.data(), pages_.size(), pages_.size());
}

HalfPanels::HalfPanels(MatrixView<const Half> dense, const Options& options)
    : HalfPanels(dense.rows(), dense.cols(), options) {
  const int threads =
      thread_count(options.threads, grid_.strips(),
                   static_cast<double>(grid_.n() * grid_.k()) * kNanosecondsPerWeight);
  parallel_for_runs(grid_.strips(), threads, [&](Index strip, int /*worker*/) {
    const Index row = strip * kBlockRows;
    write(row, 0, dense.block(row, 0, std::min<Index>(kBlockRows, grid_.n() - row), grid_.k()));
  });
}

HalfPanels::HalfPanels(const CompressedView& weight, const Options& options)
    : HalfPanels(weight.n, weight.k / kHalfBytes, options) {
  const format::Grid bytes(weight.n, weight.k);
  const int threads =
      thread_count(options.threads, bytes.blocks(),
                   static_cast<double>(grid_.n() * grid_.k()) * kNanosecondsPerWeight);
  PerWorker<format::Streams> streams(threads);
  PerWorker<Half> decoded(threads, format::kBlockBytes / kHalfBytes);
  parallel_for_runs(bytes.blocks(), threads, [&](Index block, int worker) {
    const BlockExtent extent = bytes.extent(block);
    const Index row = extent.first_row + extent.repeated_rows;
    const Index rows = std::min<Index>(kBlockRows, weight.n - row);
    const Index cols = std::min(extent.cols, weight.k - extent.first_col);
    codec::decode_rows(weight, block, extent, kernels_, *streams[worker], extent.repeated_rows,
                       {reinterpret_cast<std::int8_t*>(decoded[worker]), rows, cols});
    write(row, extent.first_col / kHalfBytes, {decoded[worker], rows, cols / kHalfBytes});
  });
}

MatrixView<Half> HalfPanels::rest_of_panel(Index row) const {
  const Index skipped = row % kHalfPanelRows;
  Half* const panel = reinterpret_cast<Half*>(pages_.data()) + (row - skipped) * grid_.k();
  return {panel + skipped, kHalfPanelRows - skipped, grid_.k(), 1, kHalfPanelRows};
}

void HalfPanels::write(Index first_row, Index first_col, MatrixView<const Half> source) {
  for (Index row = 0; row < source.rows(); row += kHalfPanelRows) {
    const Index rows = std::min<Index>(kHalfPanelRows, source.rows() - row);
    copy_matrix(source.block(row, 0, rows, source.cols()),
                rest_of_panel(first_row + row).block(0, first_col, rows, source.cols()));
  }
}

void HalfPanels::read(Index first_row, MatrixView<Half> target) const {
  for (Index row = 0; row < target.rows();) {
    const MatrixView<Half> panel = rest_of_panel(first_row + row);
    const Index rows = std::min(panel.rows(), target.rows() - row);
    copy_matrix(panel.block(0, 0, rows, grid_.k()), target.block(row, 0, rows, grid_.k()));
    row += rows;
  }
}

kernels::HalfTile HalfPanels::tile(Index strip, Index first_col) const {
  const Index row = strip * kBlockRows;
  return {reinterpret_cast<const std::uint16_t*>(&rest_of_panel(row)(0, first_col)),
          kHalfPanelRows * grid_.k(),
          static_cast<int>(ceil_div(std::min<Index>(kBlockRows, grid_.n() - row), kHalfPanelRows)),
          static_cast<int>(std::min<Index>(kBlockCols, grid_.k() - first_col))};
}

}  // namespace linsparse::engine
