// Memory that a codec kernel prefetches while it computes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace linsparse::kernels {

/// Each is 256 bytes, the width of a block.
struct Rows {
  const void* first;
  std::ptrdiff_t stride;
  int count;
};

}  // namespace linsparse::kernels
