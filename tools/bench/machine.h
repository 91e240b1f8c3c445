// What one core of this machine can do at best.
#pragma once

#include <cstddef>
#include <string_view>

namespace linsparse::bench {

/// Exact int8 operations a second (a multiply-add is two), in a loop that touches no memory and
/// uses the instructions of this kernel set. 0 where there is no such loop.
double measure_dot_product_peak(std::string_view kernels);

/// Brings this memory into the core as fast as we know how, and does nothing with it.
void read_memory(const void* memory, std::ptrdiff_t size);

/// Bytes a second, read from far more memory than the caches hold.
double measure_read_bandwidth();

}  // namespace linsparse::bench
