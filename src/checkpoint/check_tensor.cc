#include "checkpoint/check_tensor.h"

#include <cmath>

#include "checkpoint/floats.h"
#include "checkpoint/folding.h"
#include "checkpoint/strings.h"
#include "linsparse/decompress.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

template <class... Args>
[[noreturn]] void refuse(const StoredTensor& tensor, const char* pattern,
                         const Args&... arguments) {
  fail_at({tensor.file, tensor.name}, Status::invalid_file, pattern, arguments...);
}

void check_deq_scale(const StoredTensor& tensor, const StoredTensor* weight,
                     const Options& options) {
  const std::vector<std::uint64_t> words = deq_scale_words(tensor.values());
  const bool has_rows = weight != nullptr && weight->has_shape() && weight->shape.size() == 2 &&
                        weight->shape[0] == static_cast<Index>(words.size());
  constexpr const char* kByValue =
      ", as when float32 scales become int64 by value and not by their bits";
  Index zeros = 0;
  for (Index row = 0; row <= static_cast<Index>(words.size()); ++row) {
    const bool is_last = row == static_cast<Index>(words.size());
    if (!is_last && words[row] == 0) {
      ++zeros;
      continue;
    }
    // Padding has zeros for its scales.
    if (zeros > 0 && has_rows &&
        !is_zero(whole(*weight).part({row - zeros, 0, zeros, weight->shape[1]}), options)) {
      refuse(tensor, "row {}: is zero for weights that are not{}", row - zeros,
             zeros == row && is_last ? kByValue : "");
    }
    zeros = 0;
    if (is_last) return;
    const float scale = read_deq_scale(words[row]).multiplier;
    if (words[row] >> 32 != 0) {
      refuse(tensor, "row {}: expected a float32's bits, found {:#x}, whose upper half is reserved",
             row, words[row]);
    }
    if (std::isnan(scale)) refuse(tensor, "row {}: expected a scale, found NaN", row);
    if (std::fpclassify(scale) == FP_SUBNORMAL) {
      refuse(tensor, "row {}: the scale {} is subnormal{}", row, scale,
             tensor.dtype == Dtype::float32 ? "" : kByValue);
    }
    if (!(scale > 0) || std::isinf(scale)) {
      refuse(tensor, "row {}: expected a finite scale above 0, found {}", row, scale);
    }
  }
}

void check_input_scale(const StoredTensor& tensor, const Options& options) {
  constexpr float kLeastNormal = 0x1p-14F;
  const Tensor scales = read_tensor(whole(tensor).as(Dtype::float16), options);
  for (Index i = 0; i < scales.size(); ++i) {
    const float scale = scales.values<Half>("input_scale")[i];
    if (std::isfinite(scale) && scale >= kLeastNormal) continue;
    const float stored =
        load_float(tensor.dtype, tensor.bytes.data() + i * item_size(tensor.dtype));
    if (std::isnan(stored)) refuse(tensor, "expected a scale, found NaN");
    if (stored > 0 && std::isfinite(stored)) {
      refuse(tensor, "the scale {} is {} in float16", stored, scale == 0 ? "0" : "subnormal");
    }
    refuse(tensor, "expected a finite, positive scale other than 0, found {}", stored);
  }
}

/// No reader looks at a block's padding, so values there mean that `info` cuts them off.
void check_block_padding(const StoredTensor& weight, const Options& options) {
  const CompressedView view = weight.compressed();
  const Index block = block_count(view.n, view.k) - 1;
  const BlockExtent held = block_extent(view.n, view.k, block);
  const Index rows = view.n - held.first_row;
  const Index cols = view.k - held.first_col;
  if (rows == held.rows && cols == held.cols) return;
  std::vector<std::int8_t> values(held.rows * held.cols);
  try {
    decompress_block(view, block, {values.data(), held.rows, held.cols}, options);
  } catch (const Error& error) {
    throw error.in(weight.file, weight.name);
  }
  for (Index row = 0; row < rows; ++row) std::fill_n(&values[row * held.cols], cols, 0);
  if (std::any_of(values.begin(), values.end(), [](std::int8_t value) { return value != 0; })) {
    refuse(weight, "its blocks hold values beyond {}, the shape that info gives",
           to_string(weight.shape));
  }
}

/// The longest run of zero rows in a dense slice, from a few probes: a short one may be missed.
Window zero_rows(const Slice& slice) {
  const StoredTensor& tensor = *slice.tensor;
  const Window& all = slice.source;
  const Index item = item_size(tensor.dtype);
  const Index stride = extent(tensor.dtype, tensor.shape).cols * item;
  const auto is_zero_row = [&](Index row) {
    const auto bytes =
        tensor.bytes.chars().substr((all.row + row) * stride + all.col * item, all.cols * item);
    return bytes.find_first_not_of('\0') == std::string_view::npos;
  };
  Window longest;
  const Index step = std::max(kEnoughRows, all.rows / 32);
  for (Index probe = all.rows - 1; probe >= 0; probe -= step) {
    if (!is_zero_row(probe)) continue;
    Index end = probe + 1;
    while (end < all.rows && is_zero_row(end)) ++end;
    while (probe > 0 && is_zero_row(probe - 1)) --probe;
    if (end - probe > longest.rows) longest = {probe, 0, end - probe, all.cols};
  }
  tensor.bytes.drop_pages();
  return longest;
}

}  // namespace

void check_weight_offset(const StoredTensor& tensor, const Options& options) {
  if (!is_zero(whole(tensor), options)) {
    refuse(tensor, "is not zero, and no runtime applies a weight_offset");
  }
}

void check_tensor(const Rank& rank, const StoredTensor& tensor, const Options& options) {
  const std::string layer = layer_of(tensor.name);
  const bool has_scales = rank.find(layer + ".deq_scale") != nullptr;
  if (tensor.storage == Storage::compressed) {
    check_block_padding(tensor, options);
    tensor.bytes.drop_pages();
  } else if (ends_with(tensor.name, ".deq_scale") && can_cast(tensor.dtype, Dtype::int64)) {
    check_deq_scale(tensor, rank.find(layer + ".weight"), options);
    tensor.bytes.drop_pages();
  } else if (has_scales && ends_with(tensor.name, ".input_scale") && is_float(tensor.dtype)) {
    check_input_scale(tensor, options);
  } else if (has_scales && ends_with(tensor.name, ".input_offset") && is_float(tensor.dtype)) {
    read_tensor(whole(tensor).as(Dtype::int8), options);
  } else if (has_scales && ends_with(tensor.name, ".weight_offset")) {
    check_weight_offset(tensor, options);
  }
}

Window check_zeros(const std::string& name, const Assembly& weight, bool may_be_padded,
                   Findings& findings, const Options& options) {
  const bool is_table = contains(name, "embed") || contains(name, kHead);
  if (is_table && may_be_padded) return {};
  Window longest;
  for (const Slice& slice : weight.slices) {
    const StoredTensor& tensor = *slice.tensor;
    const auto rows = [&](const Window& run) {
      return text("rows {} to {}", slice.source.row + run.row,
                  slice.source.row + run.row + run.rows - 1);
    };
    // A sliver may be no more than a vocabulary's unused end.
    if (slice.source.area() == 0 || 2 * slice.source.area() < weight.slices[0].source.area()) {
      continue;
    }
    if (is_zero(whole(tensor).part(slice.source), options)) {
      const bool is_all = slice.source.area() == whole(tensor).all().area();
      refuse(tensor, "is all zeros{}", is_all ? "" : " in " + rows({0, 0, slice.source.rows, 0}));
    }
    // Zeros in a compressed weight would not decode.
    if (tensor.is_compressed() || may_be_padded || weight.shape.size() != 2) continue;
    const Window run = zero_rows(slice);
    const bool is_long = 4 * run.rows >= weight.shape[0];
    if (run.rows < kEnoughRows || (is_table && !is_long)) continue;
    if (is_long && !is_table) refuse(tensor, "is all zeros in {}", rows(run));
    findings.notes.push_back(report(tensor.fault("is all zeros in " + rows(run))));
    if (run.rows > longest.rows) longest = {slice.row + run.row, 0, run.rows, 0};
  }
  return longest;
}

}  // namespace linsparse::files::checkpoint
