// x in the layout that the kernels read.
#pragma once

#include <cstdint>

#include "engine/activations.h"
#include "engine/plan.h"
#include "engine/tile_source.h"
#include "support/scratch.h"

namespace linsparse::engine {

/// For each 256 columns, all rows back to back, and each row's sum. Columns past k are zeros, which
/// is what makes the weight's padding count for nothing.
class PackedX {
 public:
  /// Packs the plan's rows, which are those of x from `top_row` on.
  PackedX(const Activations& x, Index top_row, const Plan& plan, const TileSource& weights,
          int threads);

  kernels::XSlice slice(Index column_block, Index first_row, int rows) const {
    const Index position = column_block * padded_rows_ + first_row;
    const Index offset = position * format::kBlockCols;
    return {values_ + offset, sums_ + position,
            transposed_ == nullptr ? nullptr : transposed_ + offset, rows};
  }

 private:
  Index padded_rows_;
  Buffer<std::int8_t> storage_;
  std::int8_t* values_;
  std::int8_t* transposed_ = nullptr;
  std::int32_t* sums_;
};

}  // namespace linsparse::engine
