// From a block's stored bytes to its four streams, or to its rows.
#pragma once

#include "format/grid.h"
#include "format/streams.h"
#include "kernels/dispatch.h"

namespace linsparse::codec {

/// About what decoding a block costs, for deciding how many threads are worth waking.
constexpr double kDecodeNanoseconds = 5000;

/// Throws if the block's index entry or any of its streams is faulty.
void decode_block(const CompressedView& compressed, Index block, const BlockExtent& extent,
                  const kernels::KernelSet& kernels, format::Streams& streams);

/// The same, but puts the block's rows from `first_row` on into `target`, as far as that reaches.
void decode_rows(const CompressedView& compressed, Index block, const BlockExtent& extent,
                 const kernels::KernelSet& kernels, format::Streams& scratch, Index first_row,
                 MatrixView<std::int8_t> target);

}  // namespace linsparse::codec
