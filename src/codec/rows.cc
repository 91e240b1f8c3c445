#include "codec/rows.h"

#include <cstring>

#include "support/copy.h"

namespace linsparse::codec {
namespace {

using namespace format;

/// Calls `move(offset in the streams, first column, columns)` for each slab's part of a row.
template <class Move>
void for_each_piece(const BlockExtent& extent, Index row, Index cols, Move move) {
  const int stride = slab_stride(static_cast<int>(extent.rows));
  int offset = row_offset(static_cast<int>(row));
  Index col = 0;
  for (; col + kSlabCols <= cols; col += kSlabCols, offset += stride) move(offset, col, kSlabCols);
  if (col < cols) move(offset, col, cols - col);
}

/// The same row of the next block, which the hardware's prefetcher cannot foresee.
template <int ForWriting>
void prefetch_next_block(const std::int8_t* row) {
  for (int col = kBlockCols; col < 2 * kBlockCols; col += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the matrix.
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(row) + col),
                       ForWriting, 2);
  }
}

}  // namespace

void copy_from_streams(const Streams& streams, const BlockExtent& extent, Index first_row,
                       MatrixView<std::int8_t> target) {
  if (target.col_stride() != 1) {
    std::int8_t values[kBlockBytes];
    const MatrixView<std::int8_t> contiguous(values, target.rows(), target.cols());
    copy_from_streams(streams, extent, first_row, contiguous);
    return copy_matrix(contiguous, target);
  }
  for (Index row = 0; row < target.rows(); ++row) {
    std::int8_t* const values = &target(row, 0);
    prefetch_next_block<1>(values);
    for_each_piece(extent, first_row + row, target.cols(), [&](int offset, Index col, Index size) {
      std::memcpy(values + col, streams.bytes + offset, size);
    });
  }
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
  for (Index row = 0; row < source.rows(); ++row) {
    const std::int8_t* const values = &source(row, 0);
    prefetch_next_block<0>(values);
    for_each_piece(extent, row, source.cols(), [&](int offset, Index col, Index size) {
      std::memcpy(streams.bytes + offset, values + col, size);
    });
  }
}

}  // namespace linsparse::codec
