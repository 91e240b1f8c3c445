#include "engine/epilogue.h"

#include <algorithm>

#include "format/deq_scale.h"
#include "support/copy.h"
#include "support/float_mode.h"

namespace linsparse::engine {

using kernels::kSumStride;

kernels::Columns strip_columns(Index strip, Index n, Bias bias, DeqScales deq_scale,
                               const Numerics& numerics) {
  const Index first = strip * kSumStride;
  const std::uint32_t kept_bits = ~std::uint32_t{0} << (32 - numerics.scale_bits);
  const std::uint64_t heeded_bits = numerics.model == Model::documented ? ~std::uint64_t{0} : 0;
  kernels::Columns columns{};
  columns.count = static_cast<int>(std::min<Index>(kSumStride, n - first));
  if (!bias.empty()) std::copy_n(&bias[first], columns.count, columns.bias);
  std::uint64_t all_words = 0;
  for (int i = 0; i < columns.count; ++i) {
    columns.multiplier[i] = static_cast<std::uint32_t>(deq_scale[first + i]) & kept_bits;
    all_words |= deq_scale[first + i];
  }
  columns.any_shift = format::shift_of(all_words & heeded_bits) != 0;
  for (int i = 0; columns.any_shift && i < columns.count; ++i) {
    columns.shift[i] = static_cast<std::uint8_t>(format::shift_of(deq_scale[first + i]));
  }
  return columns;
}

Epilogue::Epilogue(const kernels::KernelSet& kernels, const Numerics& numerics)
    : dequantizer_(*kernels.dequantizer),
      rounding_{numerics.model == Model::documented,
                numerics.effective_overflow() == Overflow::saturate, numerics.model == Model::ieee,
                static_cast<kernels::Cut>(numerics.accumulator)} {}

void Epilogue::write(const StripSums& sums, const kernels::Columns& columns,
                     MatrixView<std::int32_t> accumulators) const {
  dequantizer_.add_bias(sums.values, sums.rows, columns, rounding_);
  copy_matrix(
      MatrixView<std::int32_t>(sums.values, sums.rows, columns.count, kSumStride, 1),
      accumulators.block(sums.first_row, sums.strip * kSumStride, sums.rows, columns.count));
}

void Epilogue::write(const StripSums& sums, const kernels::Columns& columns,
                     MatrixView<Half> output) const {
  const MatrixView<std::uint16_t> target(
      reinterpret_cast<std::uint16_t*>(&output(sums.first_row, sums.strip * kSumStride)), sums.rows,
      columns.count, output.row_stride(), output.col_stride());
  const DefaultFloatMode float_mode;
  // A few rows at a time, so that the second pass finds them in the first-level cache.
  constexpr int kRows = 32;
  for (int row = 0; row < sums.rows; row += kRows) {
    const int rows = std::min(kRows, sums.rows - row);
    std::int32_t* const values = sums.values + row * kSumStride;
    dequantizer_.add_bias(values, rows, columns, rounding_);
    if (target.col_stride() == 1) {
      dequantizer_.scale(values, rows, columns, rounding_, &target(row, 0), target.row_stride());
    } else {
      std::uint16_t halves[kRows * kSumStride];
      dequantizer_.scale(values, rows, columns, rounding_, halves, columns.count);
      copy_matrix(MatrixView<std::uint16_t>(halves, rows, columns.count),
                  target.block(row, 0, rows, columns.count));
    }
  }
}

}  // namespace linsparse::engine
