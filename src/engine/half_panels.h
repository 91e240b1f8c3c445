// A float16 weight in the layout that kernels/half_multiplier.h describes.
#pragma once

#include <cstdint>

#include "format/grid.h"
#include "kernels/dispatch.h"
#include "linsparse/matrix.h"
#include "support/pages.h"

namespace linsparse::engine {

class HalfPanels {
 public:
  /// `weight` holds the bytes of an `[n, k]` weight as int8 `[n, 2k]`, and has been checked.
  HalfPanels(const CompressedView& weight, const Options& options);
  HalfPanels(MatrixView<const Half> dense, const Options& options);

  /// Its blocks count float16 columns.
  const format::Grid& grid() const { return grid_; }
  const kernels::HalfMultiplier& multiplier() const { return *kernels_.half_multiplier; }
  kernels::HalfTile tile(Index strip, Index first_col) const;

  /// Fills `target` with the weight's rows from `first_row` on.
  void read(Index first_row, MatrixView<Half> target) const;
  Index size_in_bytes() const { return pages_.size(); }

 private:
  HalfPanels(Index n, Index k, const Options& options);

  /// The rows from `row` to the end of its panel.
  MatrixView<Half> rest_of_panel(Index row) const;
  void write(Index first_row, Index first_col, MatrixView<const Half> source);

  format::Grid grid_;
  const kernels::KernelSet& kernels_;
  Pages pages_;
};

}  // namespace linsparse::engine
