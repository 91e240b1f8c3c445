// The operator in one call:
//
//     output[i, j] = float16((Σ x[i, c] · W[j, c] + bias[j]) · scale[j])
//
// It decodes W block by block and multiplies each while it is in cache. Beside a packed copy of x
// it takes at most 2 MiB a thread. To use one weight many times, see `Layer`.
#pragma once

#include "linsparse/matrix.h"
#include "linsparse/options.h"
#include "linsparse/shape.h"

namespace linsparse {

/// Fills `output`, which is `[m, n]`, from x, which is `[m, k]`. After a throw its values mean
/// nothing.
void linear_sparse(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
                   MatrixView<Half> output, const Options& options = {});

inline HalfMatrix linear_sparse(Int8View x, const CompressedView& weight, Bias bias,
                                DeqScales deq_scale, const Options& options = {}) {
  return detail::filled<Half>("output", x.rows(), weight.n, [&](auto output) {
    linear_sparse(x, weight, bias, deq_scale, output, options);
  });
}

/// The five tensors in ATB's order. k is x's, and n is `column_count(bias, deq_scale)`.
inline void linear_sparse(Int8View x, Bytes weight, Bias bias, DeqScales deq_scale, Bytes index,
                          MatrixView<Half> output, const Options& options = {}) {
  const CompressedView compressed{weight, index, column_count(bias, deq_scale), x.cols()};
  linear_sparse(x, compressed, bias, deq_scale, output, options);
}

inline HalfMatrix linear_sparse(Int8View x, Bytes weight, Bias bias, DeqScales deq_scale,
                                Bytes index, const Options& options = {}) {
  const CompressedView compressed{weight, index, column_count(bias, deq_scale), x.cols()};
  return linear_sparse(x, compressed, bias, deq_scale, options);
}

}  // namespace linsparse
