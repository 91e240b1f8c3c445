#include "engine/epilogue.h"

#include <algorithm>
#include <cstdlib>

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
  columns.count = static_cast<std::int16_t>(std::min<Index>(kSumStride, n - first));
  if (!bias.empty()) std::copy_n(&bias[first], columns.count, columns.bias);
  std::uint64_t all_words = 0;
  for (int i = 0; i < columns.count; ++i) {
    columns.multiplier[i] = static_cast<std::uint32_t>(deq_scale[first + i]) & kept_bits;
    columns.largest_bias = std::max(
        columns.largest_bias, static_cast<std::uint32_t>(std::abs(std::int64_t{columns.bias[i]})));
    all_words |= deq_scale[first + i];
  }
  columns.any_shift = format::shift_of(all_words & heeded_bits) != 0;
  for (int i = 0; columns.any_shift && i < columns.count; ++i) {
    columns.shift[i] = static_cast<std::uint8_t>(format::shift_of(deq_scale[first + i]));
  }
  return columns;
}

Epilogue::Epilogue(const kernels::KernelSet& kernels, const Numerics& numerics, Index k)
    : dequantizer_(*kernels.dequantizer),
      rounding_{numerics.model == Model::documented,
                numerics.effective_overflow() == Overflow::saturate, numerics.model == Model::ieee,
                static_cast<kernels::Cut>(numerics.accumulator)},
      safe_rounding_(rounding_),
      safe_bias_(std::max<std::int64_t>(0, INT32_MAX - k * 128 * 128)) {
  safe_rounding_.saturate_int32 = false;
}

void Epilogue::write(const StripSums& sums, const kernels::Columns& columns,
                     MatrixView<std::int32_t> accumulators) const {
  dequantizer_.add_bias(sums.values, sums.rows, columns, rounding_);
  copy_matrix(
      MatrixView<std::int32_t>(sums.values, sums.rows, columns.count, kSumStride, 1),
      accumulators.block(sums.first_row, sums.strip * kSumStride, sums.rows, columns.count));
}

void Epilogue::write(const StripSums& sums, const kernels::Columns& columns,
                     const MatrixView<Half>& output) const {
  const MatrixView<std::uint16_t> target(
      reinterpret_cast<std::uint16_t*>(&output(sums.first_row, sums.strip * kSumStride)), sums.rows,
      columns.count, output.row_stride(), output.col_stride());
  const kernels::Rounding rounding =
      columns.largest_bias <= safe_bias_ ? safe_rounding_ : rounding_;
  const DefaultFloatMode float_mode;
  if (target.col_stride() == 1) {
    return dequantizer_.dequantize(sums.values, sums.rows, columns, rounding, target.data(),
                                   target.row_stride());
  }
  constexpr int kRows = 32;
  for (int row = 0; row < sums.rows; row += kRows) {
    const int rows = std::min(kRows, sums.rows - row);
    std::uint16_t halves[kRows * kSumStride];
    dequantizer_.dequantize(sums.values + row * kSumStride, rows, columns, rounding, halves,
                            columns.count);
    copy_matrix(MatrixView<std::uint16_t>(halves, rows, columns.count),
                target.block(row, 0, rows, columns.count));
  }
}

}  // namespace linsparse::engine
