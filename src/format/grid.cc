#include "format/grid.h"

#include "linsparse/shape.h"
#include "support/text.h"

namespace linsparse {

format::Grid::Grid(Index n, Index k) : n_(n), k_(detail::checked_cols("weight", n, k)) {
  detail::checked_cols("padded weight", padded_n(), padded_k());
}

Index block_count(Index n, Index k) { return format::Grid(n, k).blocks(); }

BlockExtent block_extent(Index n, Index k, Index block) {
  const format::Grid grid(n, k);
  if (block < 0 || block >= grid.blocks()) {
    fail(Status::invalid_param, "block: expected 0 to {} for n = {} and k = {}, found {}",
         grid.blocks() - 1, n, k, block);
  }
  return grid.extent(block);
}

Index padded_size(Index n, Index k) {
  const format::Grid grid(n, k);
  return grid.padded_n() * grid.padded_k();
}

}  // namespace linsparse
