// From a strip's sums to the caller's matrix: bias, scale and rounding.
#pragma once

#include <cstdint>

#include "kernels/dispatch.h"
#include "linsparse/matrix.h"

namespace linsparse::engine {

/// The dot products of some rows of x with one strip, `kernels::kSumStride` to a row.
struct StripSums {
  Index strip;
  Index first_row;
  int rows;
  std::int32_t* values;
};

/// One strip's part of a checked bias and checked scales.
kernels::Columns strip_columns(Index strip, Index n, Bias bias, DeqScales deq_scale,
                               const Numerics& numerics);

class Epilogue {
 public:
  /// The sums are of k products. If that is not known, `kAnyK` stands for it.
  Epilogue(const kernels::KernelSet& kernels, const Numerics& numerics, Index k);
  static constexpr Index kAnyK = kMaxK + 1;

  /// Overwrites the sums.
  void write(const StripSums& sums, const kernels::Columns& columns,
             MatrixView<std::int32_t> accumulators) const;
  void write(const StripSums& sums, const kernels::Columns& columns,
             const MatrixView<Half>& output) const;

 private:
  const kernels::Dequantizer& dequantizer_;
  kernels::Rounding rounding_;
  // No bias up to a certain magnitude can overflow a sum, which saves checking for that.
  kernels::Rounding safe_rounding_;
  std::int64_t safe_bias_;
};

}  // namespace linsparse::engine
