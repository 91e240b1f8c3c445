// The float16 product, on the same plan and threads as the int8 one.
#pragma once

#include "engine/half_panels.h"

namespace linsparse::engine {

/// Fills `output` with x · Wᵀ + bias, for checked shapes. `bias` is padded to whole panels.
/// Returns whether every result is finite.
bool multiply(MatrixView<const Half> x, const HalfPanels& weights, const float* bias,
              MatrixView<Half> output, int threads);

}  // namespace linsparse::engine
