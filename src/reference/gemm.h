#pragma once

#include <cstdint>
#include <functional>

#include "linsparse/view.h"

namespace linsparse::reference {

using UseDot = std::function<void(Index row, Index col, std::int32_t dot)>;

/// Calls `use` once for each element of x · denseᵀ, from up to `threads` threads.
void for_each_dot(Int8View x, Int8View dense, int threads, const UseDot& use);

}  // namespace linsparse::reference
