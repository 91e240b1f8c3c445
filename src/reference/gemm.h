#pragma once

#include <cstdint>
#include <vector>

#include "linsparse/view.h"

namespace linsparse::reference {

/// x · denseᵀ, row-major.
std::vector<std::int32_t> dot_products(Int8View x, Int8View dense);

}  // namespace linsparse::reference
