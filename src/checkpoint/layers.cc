#include "checkpoint/layers.h"

#include <set>

#include "checkpoint/strings.h"
#include "linsparse/blocks.h"
#include "linsparse/files/weights.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Moves a tensor to `rank.folded`, if it is there.
const StoredTensor* fold(Rank& rank, const std::string& name) {
  auto node = rank.tensors.extract(name);
  return node.empty() ? nullptr : &rank.folded.insert(std::move(node)).position->second;
}

bool is_byte_string(const StoredTensor& tensor) {
  return tensor.dtype == Dtype::int8 && tensor.shape.size() == 1;
}

/// It takes two signs, so that neither a damaged layer is missed nor another scheme's mistaken.
bool looks_compressed(const Folder& folder, const Rank& rank, const StoredTensor& weight) {
  const auto has = [&](const char* end) {
    return rank.find(layer_of(weight.name) + end) != nullptr;
  };
  const int strong_signs = int{is_byte_string(weight)} + int{has(".index")};
  const bool weak_sign =
      has(".info") || has(".deq_scale") || is_compressed(folder.label(rank, weight.name));
  return strong_signs + int{weak_sign} >= 2;
}

/// Throws unless `info` is well formed and fits the weight's index.
Shape shape_from_info(const StoredTensor& info, const StoredTensor& weight) {
  Shape shape = read_info(info.values(), weight.dtype);
  try {
    check_index({weight.bytes, weight.index, shape[0], shape[1] * item_size(weight.dtype)});
  } catch (const Error& error) {
    fail(error.status(), "n = {} and k = {} does not fit: {}", shape[0], shape[1], error.what());
  }
  return shape;
}

Index n_from_scales(const Rank& rank, const std::string& layer) {
  for (const char* end : {".deq_scale", ".quant_bias"}) {
    const StoredTensor* tensor = rank.find(layer + end);
    if (tensor != nullptr && tensor->shape.size() == 1) return tensor->shape[0];
  }
  return rank.description != nullptr ? rank.description->number(layer + ".weight.outdim") : 0;
}

/// Leaves the weight ambiguous, with the most columns that its blocks allow.
void infer_shape(StoredTensor& weight, Index n) {
  if (n < 1) fail(Status::invalid_file, "n is unknown: there is no usable info, and no scales");
  const Index most = claimed_columns(weight.bytes, weight.index, n).most;
  weight.bytes.drop_pages();
  check_index({weight.bytes, weight.index, n, most});
  weight.shape = {n, most / item_size(weight.dtype)};
  weight.storage = Storage::ambiguous;
}

void fold_compressed(Folder& folder, Rank& rank, StoredTensor& weight) {
  Findings& findings = folder.findings;
  const std::string layer = layer_of(weight.name);
  const StoredTensor* stored = &rank.folded.emplace(weight.name, weight).first->second;
  const StoredTensor* index = fold(rank, layer + ".index");
  const StoredTensor* info = fold(rank, layer + ".info");
  bool usable = index != nullptr;
  if (!usable && rank.all_read) findings.add({weight.file, layer + ".index", "is missing"});
  for (const StoredTensor* bytes : {stored, index}) {
    if (bytes == nullptr || (is_byte_string(*bytes) && bytes->shape[0] > 0)) continue;
    findings.add(bytes->fault("expected the int8 bytes of a compressed layer, of rank 1, found " +
                              describe(bytes->dtype, bytes->shape)));
    usable = false;
  }
  // Scales outweigh the label, which may be the very thing that is wrong.
  const bool has_scales = rank.find(layer + ".deq_scale") || rank.find(layer + ".quant_bias");
  const bool is_int8 = has_scales || dense_label(folder.label(rank, weight.name)) == kW8a8s;
  weight.dtype = is_int8 ? Dtype::int8 : Dtype::float16;
  weight.shape = {};
  weight.storage = Storage::broken;
  if (!usable) return;
  weight.index = index->bytes;

  try {
    if (info != nullptr) {
      weight.shape = shape_from_info(*info, weight);
      weight.storage = Storage::compressed;
      return;
    }
  } catch (const Error& error) {
    findings.add(info->fault(error.cause()));  // Go on, so that the blocks can still be checked.
  }
  try {
    infer_shape(weight, n_from_scales(rank, layer));
  } catch (const Error& error) {
    findings.add(weight.fault(error.what()));
  }
}

/// The values of k that a text model's layers have, whatever they are called.
std::set<Index> usual_columns(const Folder& folder) try {
  const Config sizes = folder.config.value_or(Config()).language();
  const Index hidden = sizes.size("hidden_size");
  const Index heads = sizes.size_or("num_attention_heads", 1);
  return {hidden, heads * sizes.size_or("head_dim", hidden / heads) / folder.tp,
          sizes.size_or("intermediate_size", hidden) / folder.tp};
} catch (const Error&) {
  return {};
}

}  // namespace

void find_layers(Folder& folder, Rank& rank) {
  std::map<std::string, std::string> sorted;
  for (auto& [name, tensor] : rank.tensors) {
    if (!ends_with(name, ".weight")) continue;
    if (looks_compressed(folder, rank, tensor)) {
      fold_compressed(folder, rank, tensor);
    } else if (tensor.shape.size() != 2 ||
               (tensor.dtype != Dtype::int8 && dense_label(folder.label(rank, name)) != kW16a16s)) {
      continue;
    }
    tensor.is_layer = true;
    sorted.emplace(natural_key(layer_of(name)), layer_of(name));
  }
  for (const auto& [key, layer] : sorted) rank.layers.push_back(layer);
}

void settle_shapes(Folder& folder, Rank& rank) {
  const auto is_ambiguous = [](const auto& entry) {
    return entry.second.storage == Storage::ambiguous;
  };
  if (std::none_of(rank.tensors.begin(), rank.tensors.end(), is_ambiguous)) return;
  std::map<std::string, Index> mapped;
  if (folder.model && rank.number < folder.tp) {
    const Recipe recipe = folder.recipe(*folder.model, rank);
    const Site site{*folder.model, *folder.config, recipe, rank.number, folder.tp};
    for (const Slot& slot : map_rank(folder.rules(), site)) {
      if (slot.shape.size() == 2) mapped[slot.name] = slot.shape[1];
    }
  }
  for (auto& [name, weight] : rank.tensors) {
    if (weight.storage != Storage::ambiguous) continue;
    const Index item = item_size(weight.dtype);
    const auto bytes = claimed_columns(weight.bytes, weight.index, weight.shape[0]);
    weight.bytes.drop_pages();
    const Index least = (bytes.least + item - 1) / item;
    const Index most = bytes.most / item;
    const auto allowed = mapped.count(name) != 0 ? std::set{mapped[name]} : usual_columns(folder);
    const std::vector<Index> fitting(allowed.lower_bound(least), allowed.upper_bound(most));
    if (fitting.size() == 1) {
      weight.shape[1] = fitting[0];
      weight.storage = Storage::compressed;
      continue;
    }
    folder.findings.add(weight.fault(
        text("k is ambiguous: there is no usable info, the blocks allow {} to {}, and {} gives {} "
             "of these",
             least, most, kConfigName, fitting.empty() ? "none" : "several")));
  }
}

std::vector<LayerInfo> summarise_layers(const Rank& rank) {
  std::vector<LayerInfo> summaries;
  for (const std::string& layer : rank.layers) {
    const StoredTensor& weight = rank.weight(layer);
    LayerInfo& summary = summaries.emplace_back();
    summary.name = layer;
    summary.rank = rank.number;
    summary.dtype = weight.dtype;
    if (weight.storage != Storage::broken) summary.n = weight.shape[0];
    if (weight.has_shape()) summary.k = weight.shape[1];
    summary.compressed = weight.is_compressed();
    summary.stored_bytes = weight.bytes.size();
    summary.blocks = entry_count(weight.index);
    for (Index block = 0; block < summary.blocks; ++block) {
      try {
        summary.raw_blocks += read_index_entry(weight.index, block).coded ? 0 : 1;
      } catch (const Error&) {
        continue;  // A damaged entry is for `verify` to report.
      }
    }
    weight.index.drop_pages();
  }
  return summaries;
}

}  // namespace linsparse::files::checkpoint
