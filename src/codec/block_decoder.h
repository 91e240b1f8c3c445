// From a block's stored bytes to its four streams.
#pragma once

#include "format/grid.h"
#include "format/streams.h"
#include "kernels/dispatch.h"

namespace linsparse::codec {

/// About what decoding a block costs, for deciding how many threads are worth waking.
constexpr double kDecodeNanoseconds = 6000;

/// Throws if the block's index entry or any of its streams is faulty.
void decode_block(const CompressedView& compressed, Index block, const BlockExtent& extent,
                  const kernels::KernelSet& kernels, format::Streams& streams);

}  // namespace linsparse::codec
