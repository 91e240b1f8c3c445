#include "testing/faulty_backend.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "linsparse/decompress.h"

namespace linsparse {
namespace {

template <class Narrow>
std::int64_t saturated(std::int64_t value) {
  return std::clamp<std::int64_t>(value, std::numeric_limits<Narrow>::min(),
                                  std::numeric_limits<Narrow>::max());
}

/// The block that lies `position`th in the weight's bytes.
Index block_stored_at(const Case& inputs, Index position) {
  std::vector<std::pair<Index, Index>> order;
  order.reserve(block_count(inputs.n, inputs.k));
  for (Index block = 0; block < block_count(inputs.n, inputs.k); ++block) {
    order.emplace_back(read_index_entry(inputs.index, block).offset, block);
  }
  std::sort(order.begin(), order.end());
  return order[position].second;
}

std::vector<std::int8_t> read_weight(Fault fault, const Case& inputs) {
  std::vector<std::int8_t> dense(inputs.n * inputs.k);
  std::vector<std::int8_t> index = inputs.index;
  for (std::size_t i = 0; fault == Fault::offsets_in_16_bits && i < index.size(); ++i) {
    if (i % 8 >= 6) index[i] = 0;
  }
  for (Index block = 0; block < block_count(inputs.n, inputs.k); ++block) {
    BlockExtent at = block_extent(inputs.n, inputs.k, block);
    const IndexEntry entry = read_index_entry(inputs.index, block);
    const Int8Matrix values =
        decompress_block({inputs.weight, index, inputs.n, inputs.k},
                         fault == Fault::offsets_ignored ? block_stored_at(inputs, block) : block);
    const Int8View stored = values;
    if (fault == Fault::narrow_block_dropped && at.cols < 256) continue;
    if (fault == Fault::repeated_rows_misplaced) at.first_row += std::exchange(at.repeated_rows, 0);
    if (fault == Fault::repeated_rows_from_later_copy) at.repeated_rows = 0;

    for (Index r = at.repeated_rows; r < std::min(at.rows, inputs.n - at.first_row); ++r) {
      for (Index c = 0; c < std::min(at.cols, inputs.k - at.first_col); ++c) {
        std::int8_t value = stored(r, c);
        if (fault == Fault::raw_blocks_in_order && !entry.coded) {
          value = inputs.weight[entry.offset + c / 32 * 32 * at.rows + 32 * r + c % 32];
        }
        if (fault == Fault::short_block_taken_for_128_rows && at.rows < 128 && c >= 32) value = 0;
        dense[(at.first_row + r) * inputs.k + at.first_col + c] = value;
      }
    }
  }
  return dense;
}

std::int64_t dot(Fault fault, const std::int8_t* x, const std::int8_t* w, Index k) {
  if (fault == Fault::k_tail_dropped) k -= k % 32;
  std::int64_t sum = 0;
  std::int64_t pair = 0;
  for (Index c = 0; c < k; ++c) {
    const int left = fault == Fault::x_unsigned ? x[c] & 0xFF : x[c];
    pair += left * (fault == Fault::minus_128_clamped && w[c] == -128 ? -127 : w[c]);
    if (c % 2 == 0 && c + 1 < k) continue;
    sum += fault == Fault::pairs_saturated_to_16_bits ? saturated<std::int16_t>(pair) : pair;
    if (fault == Fault::sums_in_float32) sum = static_cast<std::int64_t>(static_cast<float>(sum));
    pair = 0;
  }
  return sum;
}

std::uint16_t to_half(Fault fault, double value) {
  const double size = std::min(std::fabs(value), 65536.0);
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  const double steps = std::ldexp(size, 10 - exponent);
  const double whole = fault == Fault::truncation            ? std::floor(steps)
                       : fault == Fault::ties_away_from_zero ? std::round(steps)
                                                             : std::nearbyint(steps);
  int bits = (exponent + 14) * 1024 + static_cast<int>(whole);
  if (bits == 0x7C00 && fault != Fault::overflow_to_infinity) bits = 0x7BFF;
  if (bits < 0x400 && fault == Fault::subnormals_flushed) bits = 0;
  if (bits == 0 && fault == Fault::zero_unsigned) return 0;
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

std::int64_t shifted(Fault fault, std::int64_t sum, std::uint64_t word) {
  const int shift = static_cast<int>(word >> 32 & 15) + 1;
  const bool asked = (word >> 36 & 1) != 0 || (fault == Fault::shift_without_bit_36 && shift > 1);
  if (!asked || fault == Fault::shift_ignored) return sum;
  sum = fault == Fault::shift_toward_zero ? sum / (1 << shift) : sum >> shift;
  return fault == Fault::shift_not_saturated ? sum : saturated<std::int16_t>(sum);
}

double scaled(Fault fault, std::int64_t product, std::int32_t bias, std::uint64_t word) {
  if (fault == Fault::scale_of_19_bits) word &= ~std::uint64_t{0x1FFF};
  if (fault == Fault::scale_sign_dropped) word &= ~std::uint64_t{0x80000000};
  const float scale = read_deq_scale(word).multiplier;
  if (fault == Fault::bias_after_scaling) return static_cast<double>(product) * scale + bias;
  if (fault == Fault::bias_added_in_float32) {
    return (static_cast<float>(product) + static_cast<float>(bias)) * scale;
  }
  const std::int64_t sum = fault == Fault::int32_wraps ? static_cast<std::int32_t>(product + bias)
                                                       : saturated<std::int32_t>(product + bias);
  auto exact = static_cast<double>(shifted(fault, sum, word));
  if (fault == Fault::single_rounding) return exact * scale;
  if (fault == Fault::accumulator_not_rounded) return static_cast<float>(exact * scale);
  if (fault == Fault::accumulator_of_18_bits && exact != 0) {
    const int dropped = std::ilogb(exact) - 17;
    exact = std::ldexp(std::nearbyint(std::ldexp(exact, -dropped)), dropped);
  }
  return static_cast<float>(exact) * scale;
}

}  // namespace

void run_faulty_backend(Fault fault, const Case& inputs, MatrixView<Half> output) {
  const std::vector<std::int8_t> dense = read_weight(fault, inputs);
  const Index rows = fault == Fault::last_odd_row_skipped ? inputs.m / 2 * 2 : inputs.m;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < inputs.n; ++j) {
      const std::int64_t product =
          dot(fault, &inputs.x[i * inputs.k], &dense[j * inputs.k], inputs.k);
      output(i, j) =
          from_bits(to_half(fault, scaled(fault, product, inputs.bias[j], inputs.deq_scale[j])));
    }
  }
}

}  // namespace linsparse
