// Reading the vendor's compressed format (docs/format.md): whole, by block, or only to check it.
#pragma once

#include <cstdint>
#include <vector>

#include "linsparse/blocks.h"
#include "linsparse/error.h"
#include "linsparse/matrix.h"
#include "linsparse/options.h"

namespace linsparse {

/// Fills `dense`, which is `[n, k]`. If it throws, the contents are unspecified.
void decompress(const CompressedView& compressed, MatrixView<std::int8_t> dense,
                const Options& options = {});

inline Int8Matrix decompress(const CompressedView& compressed, const Options& options = {}) {
  check_index(compressed);  // Before allocating for an n and k that may be wrong.
  return detail::filled<std::int8_t>("weight", compressed.n, compressed.k,
                                     [&](auto dense) { decompress(compressed, dense, options); });
}

/// Fills `values`, which has the shape of `block_extent(n, k, block)`, with that block as it is
/// stored: padding and repeated rows included.
void decompress_block(const CompressedView& compressed, Index block, MatrixView<std::int8_t> values,
                      const Options& options = {});

inline Int8Matrix decompress_block(const CompressedView& compressed, Index block,
                                   const Options& options = {}) {
  const BlockExtent extent = block_extent(compressed.n, compressed.k, block);
  return detail::filled<std::int8_t>("block", extent.rows, extent.cols, [&](auto values) {
    decompress_block(compressed, block, values, options);
  });
}

struct BlockFault {
  Index block;
  Error error;
};

/// Decodes every block, keeps nothing, and lists the faulty ones in order. Throws only for faults
/// that belong to no block, such as an index of the wrong size.
std::vector<BlockFault> find_faults(const CompressedView& compressed, const Options& options = {});

}  // namespace linsparse
