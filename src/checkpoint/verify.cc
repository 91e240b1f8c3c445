// The checks that read tensors' values.
#include <algorithm>
#include <cmath>

#include "checkpoint/cast.h"
#include "checkpoint/checks.h"
#include "checkpoint/sharding.h"
#include "checkpoint/strings.h"
#include "linsparse/decompress.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

void check_deq_scale(const StoredTensor& tensor) {
  const std::vector<std::uint64_t> words = deq_scale_words(tensor.values());
  check_deq_scales(words);
  const auto is_usable = [](auto word) { return std::isnormal(read_deq_scale(word).multiplier); };
  if (std::none_of(words.begin(), words.end(), is_usable)) {
    fail(Status::invalid_scale,
         "every scale is zero or subnormal, as when float32 scales become int64 by value and not "
         "by their bits");
  }
}

void check_input_scale(const StoredTensor& tensor) {
  const float scale = load_float(tensor.dtype, tensor.bytes.data());
  if (!std::isfinite(scale) || scale == 0) {
    fail(Status::invalid_scale, "expected a finite scale other than 0, found {}", scale);
  }
}

/// A tensor of the wrong type or shape has its fault already.
void check_scales(const Rank& rank, Faults& faults) {
  for (const auto& [name, tensor] : rank.tensors) {
    const bool is_one_float = is_float(tensor.dtype) && tensor.shape == Shape{1};
    try {
      if (ends_with(name, ".deq_scale") && can_cast(tensor.dtype, Dtype::int64)) {
        check_deq_scale(tensor);
      } else if (ends_with(name, ".input_scale") && is_one_float) {
        check_input_scale(tensor);
      } else if (ends_with(name, ".input_offset") && is_one_float) {
        std::uint8_t offset = 0;
        cast(tensor.dtype, tensor.bytes.data(), Dtype::int8, &offset, 1);
      }
    } catch (const Error& error) {
      faults.add(tensor.fault(error.what()));
    }
    tensor.bytes.drop_pages();
  }
}

void check_blocks(const Checkpoint& checkpoint, const Options& options, const Progress& progress,
                  Verification& result) {
  std::vector<const StoredTensor*> weights;
  Index total = 0;
  for (const Rank& rank : checkpoint.ranks) {
    for (const std::string& layer : rank.layers) {
      if (!rank.weight(layer).decodes()) continue;
      weights.push_back(&rank.weight(layer));
      total += whole(rank.weight(layer)).size_in_bytes();
    }
  }
  Index done = 0;
  for (const StoredTensor* weight : weights) {
    const CompressedView view = weight->compressed();
    for (const auto& [block, error] : find_faults(view, options)) {
      result.faults.add({weight->file, weight->name, error.what(), block});
    }
    weight->bytes.drop_pages();
    weight->index.drop_pages();
    result.blocks += block_count(view.n, view.k);
    if (progress) progress(done += view.n * view.k, total);
  }
}

/// What can be said of any sharded model from its names alone.
void check_copies(const Checkpoint& checkpoint, const Options& options, Faults& faults) {
  const Rank& first = checkpoint.ranks.front();
  for (const Rank& rank : checkpoint.ranks) {
    for (const auto& [name, tensor] : rank.tensors) {
      if (tensor.is_compressed()) continue;
      const StoredTensor* original = first.find(name);
      if (ends_with_any(name, {".input_scale", ".input_offset", "_layernorm.weight", ".ln_1.weight",
                               ".ln_2.weight", ".ln_f.weight", "model.norm.weight"}) &&
          &rank != &first && original != nullptr && !original->is_compressed() &&
          original->dtype == tensor.dtype && original->shape == tensor.shape &&
          !same_bytes(whole(*original), whole(tensor), options)) {
        faults.add_if_first(tensor.fault(ranks_differ(*original)));
      }
      if (checkpoint.layout == Layout::mindie && rank.number > 0 &&
          ends_with_any(name,
                        {".o_proj.quant_bias", ".down_proj.quant_bias", ".c_proj.quant_bias"}) &&
          !is_zero(tensor, options)) {
        faults.add_if_first(
            tensor.fault("expected zeros above rank 0, since MindIE sums the ranks"));
      }
    }
  }
}

void check_vllm_model(const Checkpoint& checkpoint, const Options& options, Faults& faults) {
  if (!checkpoint.config || !is_known_architecture(*checkpoint.config)) return;
  try {
    check_shardable(*checkpoint.config, checkpoint.tp);
  } catch (const Error& error) {
    const std::string file(kConfigName);
    return faults.add({file, "", replaced(error.what(), file + ": ", "")});
  }
  locate_model(checkpoint, options, faults);
}

}  // namespace

Verification verify(const Checkpoint& checkpoint, const Options& options,
                    const Progress& progress) {
  Verification result{check_headers(checkpoint)};
  for (const Rank& rank : checkpoint.ranks) check_scales(rank, result.faults);
  check_blocks(checkpoint, options, progress, result);
  check_copies(checkpoint, options, result.faults);
  if (checkpoint.layout == Layout::vllm_ascend && dense_label(checkpoint.quant_type) == kW8a8s) {
    check_vllm_model(checkpoint, options, result.faults);
  }
  return result;
}

}  // namespace linsparse::files::checkpoint
