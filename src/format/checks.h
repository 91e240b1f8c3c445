// Argument checks that several entry points share.
#pragma once

#include "linsparse/matrix.h"
#include "linsparse/numerics.h"
#include "linsparse/shape.h"

namespace linsparse {

/// Why the vendor's manual does not promise an `[n, k]` weight, or "" if it does.
std::string why_outside_manual(Index n, Index k);

/// Throws unless the operator takes an `[n, k]` weight.
void check_weight_shape(Index n, Index k, bool strict);

/// The same, and checks the sizes of the compressed bytes and their index.
void check_weight(const CompressedView& weight, bool strict);

/// Throws if a compressed weight of `size` bytes is longer than the padded dense one.
void check_weight_size(Index size, Index n, Index k);

/// Throws unless x can multiply an `[n, k]` weight.
void check_x(Int8View x, Index n, Index k, bool strict);

template <class T>
void check_product(Int8View x, Index n, Index k, MatrixView<T> output, bool strict) {
  check_x(x, n, k, strict);
  detail::check_shape("output", output.rows(), output.cols(), x.rows(), n);
}

/// The same for the float16 layer, which has no limit on k.
void check_half_product(MatrixView<const Half> x, Index n, Index k, MatrixView<Half> output);

/// Throws unless a bias of this size is absent or has n values.
void check_bias_size(Index size, Index n);
inline void check_bias(Bias bias, Index n) { check_bias_size(bias.size(), n); }
void check_columns(Bias bias, DeqScales deq_scale, Index n, const Numerics& numerics);

}  // namespace linsparse
