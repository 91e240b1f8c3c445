// Where a compressed weight's blocks lie, in the matrix and in its bytes. Nothing here decodes.
#pragma once

#include <cstdint>
#include <vector>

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

/// The size in bytes of the index of an `[n, k]` weight.
Index index_size(Index n, Index k);

/// The number of whole entries in an index.
Index entry_count(Bytes index);

/// Throws if the index has no such entry, or the entry has a reserved bit set or no length.
IndexEntry read_index_entry(Bytes index, Index block);

/// Throws if the index has no such entry, or the format cannot hold this offset or length.
void write_index_entry(Span<std::int8_t> index, Index block, const IndexEntry& entry);

/// Appends `entries` to `index`, for blocks whose bytes have moved `distance` further into the
/// weight. This joins weights that were compressed apart, a multiple of 128 rows at a time.
void append_index_entries(Bytes entries, Index distance, std::vector<std::int8_t>& index);

/// The number of bytes that a block says it decodes to.
Index claimed_block_size(Bytes weight, Bytes index, Index block);

/// The values of k from `least` to `most`.
struct ColumnRange {
  Index least = 0;
  Index most = 0;
};

/// What the blocks allow k to be, for when nothing records it. Throws if they fit no k at this n.
ColumnRange claimed_columns(Bytes weight, Bytes index, Index n);

/// Throws unless n and k are within the limits, the weight has bytes, and the index has one entry
/// for each block.
void check_index(const CompressedView& compressed);

}  // namespace linsparse
