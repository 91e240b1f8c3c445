// x as the driver reads it: int8, or float16 that is quantised on the way.
#pragma once

#include <vector>

#include "kernels/dispatch.h"
#include "linsparse/quantize.h"

namespace linsparse::engine {

/// A checked `Quantization`, in the form that the kernels take.
class InputScaling {
 public:
  InputScaling(const Quantization& quantization, const kernels::KernelSet& kernels);

  /// Fills `target` from the part of x at `row` and `col`, which lies within one block's columns.
  /// Throws for x's first NaN if that part has any.
  void quantize(HalfView x, Index row, Index col, MatrixView<std::int8_t> target) const;

 private:
  /// For contiguous rows. Returns false at a NaN.
  bool quantize_rows(HalfView source, Index col, MatrixView<std::int8_t> target) const;

  const kernels::Quantizer& quantizer_;
  kernels::Formula formula_;
  // For every column, or for one block's if all columns are alike.
  std::vector<float> factors_;
  std::vector<float> offsets_;
};

class Activations {
 public:
  explicit Activations(Int8View x) : bytes_(x) {}
  Activations(HalfView x, const InputScaling& scaling) : halves_(x), scaling_(&scaling) {}

  Index rows() const { return scaling_ == nullptr ? bytes_.rows() : halves_.rows(); }
  Index cols() const { return scaling_ == nullptr ? bytes_.cols() : halves_.cols(); }

  /// x itself, if it is int8 with contiguous rows. Otherwise null.
  const Int8View* plain() const {
    return scaling_ == nullptr && bytes_.col_stride() == 1 ? &bytes_ : nullptr;
  }
  /// Fills `target` from the part at `row` and `col`, which lies within one block's columns.
  void read(Index row, Index col, MatrixView<std::int8_t> target) const;

 private:
  Int8View bytes_;
  HalfView halves_;
  const InputScaling* scaling_ = nullptr;
};

}  // namespace linsparse::engine
