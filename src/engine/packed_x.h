// x in the layout that the kernels read.
#pragma once

#include <cstdint>

#include "engine/activations.h"
#include "kernels/kernels.h"
#include "support/scratch.h"

namespace linsparse::engine {

/// For each 256 columns, all rows back to back, and each row's sum. Columns past k are zeros, which
/// is what makes the weight's padding count for nothing.
class PackedX {
 public:
  PackedX(const Activations& x, Index top_row, Index row_count,
          const kernels::Multiplier& multiplier, int threads);

  kernels::XSlice slice(Index column_block, Index first_row, int rows) const {
    const Index position = column_block * rows_ + first_row;
    return {values_ + position * format::kBlockCols, sums_ + position, rows};
  }

 private:
  Index rows_;
  Buffer<std::int8_t> storage_;
  std::int8_t* values_;
  std::int32_t* sums_;
};

}  // namespace linsparse::engine
