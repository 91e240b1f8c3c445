// What quantising refuses.
#pragma once

#include "linsparse/quantize.h"

namespace linsparse {

/// Throws unless `quantization` can quantise k columns.
void check_quantization(const Quantization& quantization, Index k);

/// The same for x's columns, and checks the shapes.
void check_quantization(HalfView x, const Quantization& quantization,
                        MatrixView<std::int8_t> output);

/// Throws if x holds a NaN, and names the first.
void check_no_nan(HalfView x);

}  // namespace linsparse
