// A layer that is checked and decoded once, and then run many times.
#pragma once

#include <memory>

#include "linsparse/matrix.h"
#include "linsparse/options.h"
#include "linsparse/quantize.h"
#include "linsparse/shape.h"

namespace linsparse {

/// The layer copies what it needs from its arguments and never changes, so any number of threads
/// may run it at once. Copies of it are cheap and share the weights.
class Layer {
 public:
  /// Throws if the weight is corrupt. `bias` has n values or none, and `deq_scale` n words or one.
  Layer(const CompressedView& weight, Bias bias, DeqScales deq_scale, const Options& options = {});

  /// The tensors in ATB's order. n is `column_count(bias, deq_scale)`.
  Layer(Bytes weight, Bias bias, DeqScales deq_scale, Bytes index, Index k,
        const Options& options = {})
      : Layer({weight, index, column_count(bias, deq_scale), k}, bias, deq_scale, options) {}

  /// From an uncompressed `[n, k]` weight, as W8A8S and W8A8 checkpoints hold it.
  static Layer from_dense(Int8View dense, Bias bias, DeqScales deq_scale,
                          const Options& options = {});

  /// A layer that shares these weights and also takes float16 x, which it quantises.
  [[nodiscard]] Layer with_input(const Quantization& quantization) const;
  /// What `with_input` was given, or null.
  const Quantization* input() const;

  /// Fills `output`, which is `[m, n]`, from x, which is `[m, k]`. `threads`, unless it is 0,
  /// replaces the layer's option for this call. If it throws, the output is unspecified.
  void run(Int8View x, MatrixView<Half> output, int threads = 0) const;
  /// The same for a layer that `with_input` returned.
  void run(HalfView x, MatrixView<Half> output, int threads = 0) const;

  HalfMatrix operator()(Int8View x) const {
    return detail::filled<Half>("output", x.rows(), n(), [&](auto output) { run(x, output); });
  }
  HalfMatrix operator()(HalfView x) const {
    return detail::filled<Half>("output", x.rows(), n(), [&](auto output) { run(x, output); });
  }

  /// Fills `dense`, which is `[n, k]`, with the uncompressed weight.
  void read_weight(MatrixView<std::int8_t> dense) const;
  Int8Matrix weight() const {
    return detail::filled<std::int8_t>("weight", n(), k(), [&](auto dense) { read_weight(dense); });
  }

  Index n() const;
  Index k() const;
  /// Whether the layer was made with `Options::strict`.
  bool strict() const;
  /// The bytes that the prepared weights take.
  Index size_in_bytes() const;

 private:
  struct State;
  struct Input;

  Layer() = default;

  std::shared_ptr<const State> state_;
  std::shared_ptr<const Input> input_;
};

}  // namespace linsparse
