// Prefetching that a kernel does on behalf of the next one.
#pragma once

#include <cstdint>

namespace linsparse::kernels {

/// Memory to start loading, a little at a time, while a kernel computes.
struct Lookahead {
  const std::uint8_t* start;
  int size;
};

}  // namespace linsparse::kernels
