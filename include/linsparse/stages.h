// The operator's arithmetic in two halves, to find out in which one a backend differs. The stage
// before them is `decompress`.
#pragma once

#include <cstdint>

#include "linsparse/matrix.h"
#include "linsparse/options.h"

namespace linsparse {

/// Fills `accumulators`, which is `[m, n]`, with x · Wᵀ + bias, brought into int32 as the numerics
/// model says.
void accumulate(Int8View x, const CompressedView& weight, Bias bias,
                MatrixView<std::int32_t> accumulators, const Options& options = {});

inline Int32Matrix accumulate(Int8View x, const CompressedView& weight, Bias bias,
                              const Options& options = {}) {
  return detail::filled<std::int32_t>("accumulators", x.rows(), weight.n, [&](auto accumulators) {
    accumulate(x, weight, bias, accumulators, options);
  });
}

/// Adds `bias` to `sums`, scales them, and rounds them into `output`, which has their shape.
void dequantize(MatrixView<const std::int32_t> sums, Bias bias, DeqScales deq_scale,
                MatrixView<Half> output, const Options& options = {});

/// Scales and rounds what `accumulate` returned.
inline HalfMatrix dequantize(MatrixView<const std::int32_t> accumulators, DeqScales deq_scale,
                             const Options& options = {}) {
  return detail::filled<Half>(
      "accumulators", accumulators.rows(), accumulators.cols(),
      [&](auto output) { dequantize(accumulators, {}, deq_scale, output, options); });
}

}  // namespace linsparse
