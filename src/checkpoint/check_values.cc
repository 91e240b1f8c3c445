// The checks that read tensors' values.
#include <cmath>

#include "checkpoint/checks.h"
#include "checkpoint/floats.h"
#include "checkpoint/folding.h"
#include "checkpoint/strings.h"
#include "linsparse/decompress.h"
#include "support/parallel.h"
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
  Int8Matrix values;
  try {
    values = decompress_block(view, block, options);
  } catch (const Error& error) {
    throw error.in(weight.file, weight.name);
  }
  values.topLeftCorner(rows, cols).setZero();
  if (values.any())
    refuse(weight, "its blocks hold values beyond {}, the shape that info gives",
           to_string(weight.shape));
}

/// A tensor of the wrong type or shape has its fault already.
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

/// Each rank's share counts on its own, but for a sliver such as the end of a vocabulary.
void check_not_zero(const Assembly& weight, const Options& options) {
  for (const Slice& slice : weight.slices) {
    if (slice.source.area() == 0 || 2 * slice.source.area() < weight.slices[0].source.area())
      continue;
    if (!is_zero(whole(*slice.tensor).part(slice.source), options)) continue;
    const Window& zeros = slice.source;
    if (zeros.area() == whole(*slice.tensor).all().area()) refuse(*slice.tensor, "is all zeros");
    refuse(*slice.tensor, "is all zeros in rows {} to {}", zeros.row, zeros.row + zeros.rows - 1);
  }
}

/// Whether `file` has quantised layers, and each of its matrices is also `other`'s.
bool is_copy(const Rank& rank, const std::string& file, const Rank& other) {
  const auto is_same = [&](const StoredTensor& tensor) {
    const StoredTensor* twin = other.find(tensor.name);
    const bool same = twin != nullptr && twin->bytes.chars() == tensor.bytes.chars();
    tensor.bytes.drop_pages();
    if (twin != nullptr) twin->bytes.drop_pages();
    return same;
  };
  // Layers first, since they are quick to tell apart, while a whole embedding may be repeated.
  bool has_layer = false;
  for (const std::string& layer : rank.layers) {
    if (rank.weight(layer).file != file) continue;
    if (!is_same(rank.weight(layer))) return false;
    has_layer = true;
  }
  return has_layer && std::all_of(rank.tensors.begin(), rank.tensors.end(), [&](const auto& entry) {
           const StoredTensor& tensor = entry.second;
           return tensor.file != file || tensor.is_layer || tensor.shape.size() != 2 ||
                  is_same(tensor);
         });
}

void check_distinct_ranks(const Folder& folder, Findings& findings) {
  for (const Rank& rank : folder.ranks) {
    for (const auto& [file, metadata] : rank.files) {
      for (const Rank* other = folder.ranks.data(); other != &rank; ++other) {
        check_interrupt();
        if (!is_copy(rank, file, *other)) continue;
        findings.add({file, "",
                      text("has weights identical to rank {}'s, in {}: one is a copy of the other",
                           other->number, other->location)});
        break;
      }
    }
  }
}

/// Without a map, what any sharded model repeats can still be told from its names.
std::vector<Repeat> usual_repeats(const Folder& folder) {
  std::vector<Repeat> repeats;
  for (const Rank& rank : folder.ranks) {
    for (const auto& [name, tensor] : rank.tensors) {
      const bool is_input =
          ends_with_any(name, {".input_scale", ".input_offset"}) && tensor.shape == Shape{1};
      const bool is_norm = ends_with_any(name, {"_layernorm.weight", ".ln_1.weight", ".ln_2.weight",
                                                ".ln_f.weight", "model.norm.weight"});
      const StoredTensor* first = folder.ranks.front().find(name);
      if (!(is_input || is_norm) || first == nullptr || first == &tensor ||
          tensor.is_compressed() || first->is_compressed() || first->dtype != tensor.dtype ||
          first->shape != tensor.shape) {
        continue;
      }
      repeats.push_back({whole(tensor), whole(*first), ranks_differ(tensor, *first)});
    }
  }
  return repeats;
}

}  // namespace

void check_options(const Options& options) {
  selected_kernels(options);
  thread_count(options.threads, 1, 0);
}

void check_weight_offset(const StoredTensor& tensor, const Options& options) {
  if (!is_zero(whole(tensor), options))
    refuse(tensor, "is not zero, and no runtime applies a weight_offset");
}

void check_samples(Examination& examination, const Options& options) {
  Findings& findings = examination.findings;
  check_distinct_ranks(examination.folder, findings);
  for (const Rank& rank : examination.folder.ranks) {
    for (const auto& entry : rank.tensors) {
      findings.attempt([&] { check_tensor(rank, entry.second, options); });
    }
  }
  for (const Whole& model : examination.wholes) {
    // Other ranks' shares have no `quant_bias` of their own.
    const bool has_biases =
        &model == &examination.wholes.front() && examination.folder.ranks[0].number == 0;
    for (const auto& entry : model.tensors) {
      const Assembly& values = entry.second;
      // In some families, a norm's weight is added to 1.
      const bool is_weight =
          ends_with(entry.first, ".weight") && (model.model != nullptr || values.shape.size() > 1);
      if (!is_weight || model.is_unused(entry.first)) continue;
      findings.attempt([&] {
        check_not_zero(values, options);
        if (has_biases) check_folding(model, layer_of(entry.first), options);
      });
    }
  }
}

void check_repeats(Examination& examination, const Options& options) {
  const Folder& folder = examination.folder;
  for (const Repeat& repeat :
       folder.model ? examination.wholes[0].repeats : usual_repeats(folder)) {
    check_interrupt();
    examination.findings.attempt([&] {
      if (!same_bytes(repeat.copy, repeat.original, options))
        examination.findings.add_if_first(repeat.fault);
    });
  }
}

Index scan(const StoredTensor& tensor, Findings& findings, const Options& options, Meter& meter) {
  if (tensor.decodes()) {
    const CompressedView view = tensor.compressed();
    const std::vector<BlockFault> faults = find_faults(view, options);
    for (const BlockFault& fault : faults) {
      findings.add(to_fault(fault.error.in(tensor.file, tensor.name)));
    }
    tensor.bytes.drop_pages();
    tensor.index.drop_pages();
    if (!faults.empty() || !is_float(tensor.dtype)) {
      meter.advance(scanned_bytes(tensor));
      return block_count(view.n, view.k);
    }
  }
  if (scanned_bytes(tensor) == 0) return 0;
  const Index done = meter.done;
  findings.attempt([&] {
    for (const Assembly& band : bands(whole(tensor))) {
      const Blob bytes = read_band(band, options);
      check_finite(band, bytes, options);
      bytes.drop_pages();
      meter.advance(bytes.size());
    }
  });
  meter.done = done + scanned_bytes(tensor);
  return entry_count(tensor.index);
}

Index scanned_bytes(const StoredTensor& tensor) {
  const bool is_read = tensor.decodes() || (!tensor.is_compressed() && is_float(tensor.dtype));
  return is_read ? byte_count(tensor.dtype, tensor.shape) : 0;
}

}  // namespace linsparse::files::checkpoint
