// Where a compressed weight's blocks lie, in the matrix and in its bytes. Nothing here decodes.
#pragma once

#include "linsparse/view.h"

namespace linsparse {

/// The part of the padded weight that a block holds.
struct BlockExtent {
  Index first_row = 0;
  Index first_col = 0;
  Index rows = 0;
  Index cols = 0;
  Index repeated_rows = 0;  ///< Leading rows that a reader takes from the block above instead.
};

Index block_count(Index n, Index k);
BlockExtent block_extent(Index n, Index k, Index block);

/// The size of the weight padded to whole slabs, which is the most that ATB accepts.
Index padded_size(Index n, Index k);

/// One block's entry in the index.
struct IndexEntry {
  Index offset = 0;  ///< In bytes from the start of the weight.
  Index length = 0;  ///< In bytes.
  bool coded = false;
};

/// Throws if the index has no such entry, or the entry has a reserved bit set or no length.
IndexEntry read_index_entry(Bytes index, Index block);

/// The number of bytes that a block says it decodes to: a clue to k where nothing records it.
Index claimed_block_size(Bytes weight, Bytes index, Index block);

/// Throws unless n and k are within the limits, the weight has bytes, and the index has one entry
/// for each block.
void check_index(const CompressedView& compressed);

}  // namespace linsparse
