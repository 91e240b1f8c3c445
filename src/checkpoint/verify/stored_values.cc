// What one stored tensor's values reveal at a glance.
#include <cmath>

#include "checkpoint/model/floats.h"
#include "checkpoint/verify/checks.h"
#include "io/formats/dtypes.h"
#include "linsparse/decompress.h"
#include "linsparse/matrix.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr const char* kCastByValue =
    ", as when float32 scales become int64 by value and not by their bits";

std::string why_bad_word(std::uint64_t word, Dtype stored_as) {
  const float scale = read_deq_scale(word).multiplier;
  if (word >> 32 != 0) {
    return text("expected a float32's bits, found {:#x}, whose upper half is reserved", word);
  }
  if (std::isnan(scale)) return "expected a scale, found NaN";
  if (std::fpclassify(scale) == FP_SUBNORMAL) {
    return text("the scale {} is subnormal{}", scale,
                stored_as == Dtype::float32 ? "" : kCastByValue);
  }
  if (scale > 0 && std::isfinite(scale)) return "";
  return text("expected a finite scale above 0, found {}", scale);
}

std::string why_bad_deq_scale(const StoredTensor& tensor, const StoredTensor& weight,
                              const Options& options) {
  const std::vector<std::uint64_t> words = deq_scale_words(tensor.values());
  const auto n = static_cast<Index>(words.size());
  const bool has_rows = weight.has_shape() && weight.shape[0] == n;
  for (Index row = 0; row < n;) {
    Index zeros = 0;
    while (row + zeros < n && words[row + zeros] == 0) ++zeros;
    if (zeros == 0) {
      const std::string why = why_bad_word(words[row], tensor.dtype);
      if (!why.empty()) return text("row {}: {}", row, why);
    } else if (has_rows &&
               !is_zero(lazy(weight).rows(row, zeros), options)) {  // Else it is padding.
      return text("row {}: is zero for weights that are not{}", row,
                  zeros == n ? kCastByValue : "");
    }
    row += std::max<Index>(zeros, 1);
  }
  return "";
}

std::string why_bad_input_scale(const StoredTensor& tensor, const Options& options) {
  const Tensor scales = read_tensor(lazy(tensor).as(Dtype::float16), options);
  for (Index i = 0; i < scales.size(); ++i) {
    const float scale = scales.values<Half>("input_scale")[i];
    if (std::isfinite(scale) && scale >= kLeastNormalHalf) continue;
    const float stored =
        load_float(tensor.dtype, tensor.bytes.data() + i * item_size(tensor.dtype));
    if (std::isnan(stored)) return "expected a scale, found NaN";
    if (stored > 0 && std::isfinite(stored)) {
      return text("the scale {} is {} in float16", stored, scale == 0 ? "0" : "subnormal");
    }
    return text("expected a finite, positive scale other than 0, found {}", stored);
  }
  return "";
}

/// No reader looks at a block's padding, so values there mean that `info` cuts them off.
std::string why_bad_block_padding(const StoredTensor& weight, const Options& options) {
  const CompressedView view = weight.compressed();
  const Index block = block_count(view.n, view.k) - 1;
  const BlockExtent held = block_extent(view.n, view.k, block);
  const Index rows = view.n - held.first_row;
  const Index cols = view.k - held.first_col;
  if (rows == held.rows && cols == held.cols) return "";
  std::vector<std::int8_t> values(held.rows * held.cols);
  try {
    decompress_block(view, block, {values.data(), held.rows, held.cols}, options);
  } catch (const Error& error) {
    throw error.in(weight.file, weight.name.text());
  }
  for (Index row = 0; row < rows; ++row) std::fill_n(&values[row * held.cols], cols, 0);
  if (std::all_of(values.begin(), values.end(), [](std::int8_t value) { return value == 0; })) {
    return "";
  }
  return text("its blocks hold values beyond {}, the shape that info gives",
              to_string(weight.shape));
}

}  // namespace

void check_stored_values(const Rank& rank, const StoredTensor& tensor, Findings& findings,
                         const Options& options) {
  const StoredTensor* weight = rank.find(tensor.name.with(Role::weight));
  if (weight == nullptr || !weight->is_layer) return;
  const auto check = [&](Code code, const auto& find_why) {
    findings.attempt(code, [&] {
      const std::string why = find_why();
      if (!why.empty()) findings.damage(code, tensor.place(), why);
    });
    tensor.bytes.drop_pages();
  };
  // A wrong type or shape has a fault of its own.
  const Role role = tensor.name.role;
  if (tensor.storage == Storage::compressed) {
    check(Code::wrong_shape, [&] { return why_bad_block_padding(tensor, options); });
  } else if (role == Role::deq_scale && can_cast(tensor.dtype, Dtype::int64)) {
    check(Code::bad_scale, [&] { return why_bad_deq_scale(tensor, *weight, options); });
  } else if (role == Role::input_scale && is_float(tensor.dtype)) {
    check(Code::bad_scale, [&] { return why_bad_input_scale(tensor, options); });
  } else if (role == Role::input_offset && is_float(tensor.dtype)) {
    findings.attempt(Code::bad_offset, [&] { read_tensor(lazy(tensor).as(Dtype::int8), options); });
  } else if (role == Role::weight_offset && !is_zero(lazy(tensor), options)) {
    findings.damage(Code::bad_offset, tensor.place(),
                    "is not zero, and no runtime applies a weight_offset");
  }
}

}  // namespace linsparse::files::checkpoint
