// The one loop behind every product, whatever the kernels and wherever the tiles come from.
#pragma once

#include <functional>

#include "engine/activations.h"
#include "engine/epilogue.h"
#include "engine/tile_source.h"

namespace linsparse::engine {

using Finish = std::function<void(const StripSums&)>;

/// Computes x · Wᵀ for a checked x, and hands each part of it to `finish` once, on any thread.
void multiply(const Activations& x, const TileSource& weights, int threads, const Finish& finish);

}  // namespace linsparse::engine
