// A plain backend of the tests' own, which can make one mistake on purpose.
#pragma once

#include "linsparse/cases.h"

namespace linsparse {

enum class Fault {
  none,
  // Reading the weight.
  offsets_ignored,
  offsets_in_16_bits,
  raw_blocks_in_order,
  repeated_rows_misplaced,
  repeated_rows_from_later_copy,
  narrow_block_dropped,
  short_block_taken_for_128_rows,
  // Summing.
  k_tail_dropped,
  last_odd_row_skipped,
  x_unsigned,
  minus_128_clamped,
  pairs_saturated_to_16_bits,
  sums_in_float32,
  bias_added_in_float32,
  int32_wraps,
  // Scaling and rounding.
  bias_after_scaling,
  single_rounding,
  accumulator_not_rounded,
  accumulator_of_18_bits,
  scale_of_19_bits,
  scale_sign_dropped,
  shift_ignored,
  shift_toward_zero,
  shift_not_saturated,
  shift_without_bit_36,
  truncation,
  ties_away_from_zero,
  subnormals_flushed,
  zero_unsigned,
  overflow_to_infinity,
};

/// Without a fault, this is the `documented` model.
void run_faulty_backend(Fault fault, const Case& inputs, MatrixView<Half> output);

}  // namespace linsparse
