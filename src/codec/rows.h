// Moving a block's rows between its streams and a matrix.
#pragma once

#include <algorithm>
#include <cstdint>

#include "format/streams.h"
#include "kernels/rows.h"
#include "linsparse/blocks.h"

namespace linsparse::codec {

/// Copies the block's rows from `first_row` on into `target`, as far as that reaches.
void copy_from_streams(const format::Streams& streams, const BlockExtent& extent, Index first_row,
                       MatrixView<std::int8_t> target);

/// The same, from a raw block as it is stored.
void copy_from_raw(const std::uint8_t* stored, const BlockExtent& extent, Index first_row,
                   MatrixView<std::int8_t> target);

/// Copies `source` into the block's top left corner, and zeros the rest.
void copy_to_streams(Int8View source, const BlockExtent& extent, format::Streams& streams);

/// The rows of `part` that a stream's kernel prefetches.
inline kernels::Rows share_of_rows(Int8View part, int stream) {
  const Index count = part.col_stride() == 1 ? part.rows() / format::kStreams : 0;
  return {part.data() + stream * count * part.row_stride(), part.row_stride(),
          static_cast<int>(count)};
}

/// The part of `matrix` that the block covers, from the block's row `first_row` on.
template <class T>
MatrixView<T> part_in_block(MatrixView<T> matrix, const BlockExtent& extent, Index first_row) {
  const Index row = extent.first_row + first_row;
  return matrix.block(row, extent.first_col, std::min(extent.rows - first_row, matrix.rows() - row),
                      std::min(extent.cols, matrix.cols() - extent.first_col));
}

}  // namespace linsparse::codec
