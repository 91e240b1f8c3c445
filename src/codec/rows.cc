#include "codec/rows.h"

#include <cstring>

#include "support/copy.h"

namespace linsparse::codec {
namespace {

using namespace format;

/// Calls `move(offset from the row's first piece, first column, columns)` for each slab.
template <class Move>
void for_each_piece(Index cols, int stride, Move move) {
  int offset = 0;
  Index col = 0;
  for (; col + kSlabCols <= cols; col += kSlabCols, offset += stride) move(offset, col, kSlabCols);
  if (col < cols) move(offset, col, cols - col);
}

/// As many bytes as a block's row has, from `distance` past `start`.
void prefetch_row(const void* start, Index distance) {
  for (int col = 0; col < kBlockCols; col += 64) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(start) + distance + col;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past any object.
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }
}

/// `find_row(row, values)` gives the first piece of the row that is about to be written to
/// `values`. The others follow `stride` bytes apart.
template <class FindRow>
void copy_to_rows(FindRow find_row, int stride, MatrixView<std::int8_t> target) {
  if (target.col_stride() != 1) {
    std::int8_t values[kBlockBytes];
    const MatrixView<std::int8_t> contiguous(values, target.rows(), target.cols());
    copy_to_rows(find_row, stride, contiguous);
    return copy_matrix(contiguous, target);
  }
  for (int row = 0; row < target.rows(); ++row) {
    std::int8_t* const values = &target(row, 0);
    const std::uint8_t* const pieces = find_row(row, values);
    for_each_piece(target.cols(), stride, [&](int offset, Index col, Index size) {
      std::memcpy(values + col, pieces + offset, size);
    });
  }
}

}  // namespace

void copy_from_streams(const Streams& streams, const BlockExtent& extent, Index first_row,
                       MatrixView<std::int8_t> target) {
  const auto find_row = [&](int row, const std::int8_t* /*values*/) {
    return streams.bytes + row_offset(static_cast<int>(first_row) + row);
  };
  copy_to_rows(find_row, slab_stride(static_cast<int>(extent.rows)), target);
}

void copy_from_raw(const std::uint8_t* stored, const BlockExtent& extent, Index first_row,
                   MatrixView<std::int8_t> target) {
  const auto find_row = [&](int row, const std::int8_t* values) {
    // The hardware's prefetcher foresees neither side's next block.
    prefetch_row(stored, (extent.rows + row) * extent.cols);
    prefetch_row(values, kBlockCols);
    return stored + raw_row_offset(static_cast<int>(first_row) + row);
  };
  copy_to_rows(find_row, static_cast<int>(extent.rows) * kSlabCols, target);
}

void copy_to_streams(Int8View source, const BlockExtent& extent, Streams& streams) {
  if (source.col_stride() != 1) {
    std::int8_t values[kBlockBytes];
    const MatrixView<std::int8_t> contiguous(values, source.rows(), source.cols());
    copy_matrix(source, contiguous);
    return copy_to_streams(contiguous, extent, streams);
  }
  if (source.rows() < extent.rows || source.cols() < extent.cols) {
    std::memset(streams.bytes, 0, sizeof(streams.bytes));
  }
  const int stride = slab_stride(static_cast<int>(extent.rows));
  for (int row = 0; row < source.rows(); ++row) {
    const std::int8_t* const values = &source(row, 0);
    std::uint8_t* const pieces = streams.bytes + row_offset(row);
    constexpr int kRowsAhead = 8;
    prefetch_row(values, kRowsAhead * source.row_stride());
    for_each_piece(source.cols(), stride, [&](int offset, Index col, Index size) {
      std::memcpy(pieces + offset, values + col, size);
    });
  }
}

}  // namespace linsparse::codec
