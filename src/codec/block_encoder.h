// From a block's four streams to its stored bytes.
#pragma once

#include <cstdint>
#include <vector>

#include "format/streams.h"
#include "kernels/kernels.h"
#include "linsparse/compress.h"

namespace linsparse::codec {

struct StoredBlock {
  std::vector<std::int8_t> bytes;
  bool coded = false;
};

/// `size` is each stream's. `upcoming` is the next block's part of the matrix, to prefetch.
StoredBlock encode_block(const format::Streams& streams, int size, Mode which,
                         const kernels::Encoder& encoder, Int8View upcoming);

}  // namespace linsparse::codec
