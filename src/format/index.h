// The index's 8-byte entries (docs/format.md, "Index").
#pragma once

#include "linsparse/blocks.h"

namespace linsparse::format {

/// A block's entry, once it is known to lie inside the weight.
IndexEntry locate_block(Bytes weight, Bytes index, Index block);

/// Throws unless an index of `size` bytes has one entry for each block.
void check_index_size(Index size, Index n, Index k, Status status);

}  // namespace linsparse::format
