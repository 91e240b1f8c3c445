// A float16 linear layer, for W16A16SC weights and for the layers that a quantised model leaves in
// float16.
#pragma once

#include <memory>

#include "linsparse/matrix.h"
#include "linsparse/options.h"
#include "linsparse/quantize.h"

namespace linsparse {

/// Computes x · Wᵀ + bias. Each output adds its products in float32, in the order of k, then adds
/// the bias, and is rounded to float16 once. So its bits do not depend on the CPU, the threads or
/// the other rows of x. A card's order of summation is unknown, and its results may differ.
///
/// The layer copies its arguments and never changes, so any number of threads may run it at once.
/// Copies of it are cheap and share the weight. Of the options, it uses `threads` and `kernels`.
class HalfLayer {
 public:
  /// From a W16A16SC weight. That is the bytes of a float16 `[n, k]` matrix, compressed as int8
  /// `[n, 2k]`, so `weight.k` is twice the layer's k. `bias` has n values, or none.
  explicit HalfLayer(const CompressedView& weight, Span<const Half> bias = {},
                     const Options& options = {});

  /// From an uncompressed `[n, k]` weight.
  static HalfLayer from_dense(HalfView dense, Span<const Half> bias = {},
                              const Options& options = {});

  /// Fills `output`, which is `[m, n]` and must not overlap x, from x, which is `[m, k]`. Returns
  /// false if the output holds infinity or NaN. `threads`, unless it is 0, replaces the layer's
  /// option for this call.
  bool run(HalfView x, MatrixView<Half> output, int threads = 0) const;

  HalfMatrix operator()(HalfView x) const {
    return detail::filled<Half>("output", x.rows(), n(), [&](auto output) { run(x, output); });
  }

  /// Fills `output`, which is `[rows.size(), k]`, with these rows of the weight. A model whose head
  /// is tied to its embedding can look tokens up here, and need not hold the matrix twice.
  void read_rows(Span<const Index> rows, MatrixView<Half> output) const;

  /// Fills `dense`, which is `[n, k]`, with the uncompressed weight.
  void read_weight(MatrixView<Half> dense) const;
  HalfMatrix weight() const {
    return detail::filled<Half>("weight", n(), k(), [&](auto dense) { read_weight(dense); });
  }

  Index n() const;
  Index k() const;
  /// The memory that the prepared weight and the bias take.
  Index size_in_bytes() const;

 private:
  struct State;

  HalfLayer() = default;

  std::shared_ptr<const State> state_;
};

}  // namespace linsparse
