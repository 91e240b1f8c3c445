// How an [n, k] weight is cut into blocks (docs/format.md, "Blocks").
#pragma once

#include <algorithm>

#include "format/constants.h"
#include "linsparse/blocks.h"
#include "support/arithmetic.h"

namespace linsparse::format {

/// A strip is one row of blocks: the weights of up to 128 output columns.
class Grid {
 public:
  /// Throws unless n and k are positive and within the limit.
  Grid(Index n, Index k);

  Index n() const { return n_; }
  Index k() const { return k_; }
  Index padded_n() const { return round_up(n_, kRowAlignment); }
  Index padded_k() const { return round_up(k_, kSlabCols); }
  Index strips() const { return ceil_div(n_, kBlockRows); }
  Index blocks_per_strip() const { return ceil_div(k_, kBlockCols); }
  Index blocks() const { return strips() * blocks_per_strip(); }
  /// The longest that a compressed weight can be: every block raw, repeated rows included.
  Index raw_size() const { return strips() * extent(0).rows * padded_k(); }

  BlockExtent extent(Index block) const {
    const Index first_own_row = block / blocks_per_strip() * kBlockRows;
    BlockExtent extent;
    extent.rows = std::min<Index>(kBlockRows, padded_n());
    extent.first_row = std::min(first_own_row, padded_n() - extent.rows);
    extent.repeated_rows = first_own_row - extent.first_row;
    extent.first_col = block % blocks_per_strip() * kBlockCols;
    extent.cols = std::min<Index>(kBlockCols, padded_k() - extent.first_col);
    return extent;
  }

 private:
  Index n_;
  Index k_;
};

}  // namespace linsparse::format
