#include "checkpoint/layers.h"

#include <algorithm>
#include <set>

#include "checkpoint/strings.h"
#include "linsparse/blocks.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

constexpr Index kSlabCols = 32;

/// Sorts "layers.2" before "layers.10", by putting each number's length in front of it.
std::string natural_key(const std::string& name) {
  std::string key;
  for (std::size_t i = 0; i < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", i), name.size()) - i;
    if (digits > 0) key += text("{:04}", digits);
    key += name.substr(i, std::max<std::size_t>(digits, 1));
    i += std::max<std::size_t>(digits, 1);
  }
  return key;
}

std::optional<StoredTensor> take(Rank& rank, const std::string& name) {
  auto node = rank.tensors.extract(name);
  if (node.empty()) return {};
  return std::move(node.mapped());
}

bool is_byte_string(const StoredTensor& tensor) {
  return tensor.dtype == Dtype::int8 && tensor.shape.size() == 1;
}

/// It takes two signs, so that neither a damaged layer is missed nor another scheme's mistaken.
bool looks_compressed(const Rank& rank, const StoredTensor& weight) {
  const auto has = [&](const char* part) {
    return rank.find(layer_of(weight.name) + part) != nullptr;
  };
  const int strong_signs = int{is_byte_string(weight)} + int{has(".index")};
  const bool weak_sign =
      has(".info") || has(".deq_scale") || is_compressed(rank.label(weight.name));
  return strong_signs + int{weak_sign} >= 2;
}

/// Throws unless `info` is well formed and fits the weight's index.
Shape shape_from_info(const StoredTensor& info, const StoredTensor& weight) {
  if (info.dtype != Dtype::int64 || info.shape != Shape{5}) {
    fail(Status::invalid_file, "expected int64 [5], found {}", describe(info.dtype, info.shape));
  }
  const Tensor tensor = info.values();
  const auto values = tensor.values<std::int64_t>("info");
  const Shape found(values.begin(), values.end());
  const Index cols = found[2];
  const Index rows = found[3];
  const Index item = item_size(weight.dtype);
  // The vendor's tools may record other tilings for a weight smaller than one block.
  const bool tiling_fits = (found[0] == 8 && found[1] == 8) || rows < 128 || cols < 256;
  if (!tiling_fits || rows < 1 || cols < 1 || cols % item != 0 || found[4] != 1) {
    fail(Status::invalid_file, "expected [8, 8, {}, n, 1], found {}", item == 1 ? "k" : "2k",
         to_string(found));
  }
  try {
    check_index({weight.bytes, weight.index, rows, cols});
  } catch (const Error& error) {
    fail(error.status(), "{} does not fit: {}", to_string(found), error.what());
  }
  return {rows, cols / item};
}

Index n_from_scales(const Rank& rank, const std::string& layer) {
  for (const char* suffix : {".deq_scale", ".quant_bias"}) {
    const StoredTensor* tensor = rank.find(layer + suffix);
    if (tensor != nullptr && tensor->shape.size() == 1) return tensor->shape[0];
  }
  return rank.description ? rank.description->outdim(layer) : 0;
}

/// The padded width in bytes. The last block of each row of blocks says how narrow it is; they
/// vote, so that a damaged one is blamed itself.
Index cols_from_blocks(const StoredTensor& weight, Index n) {
  constexpr Index kWiderThanABlock = 1024;
  const BlockExtent whole = block_extent(n, kWiderThanABlock, 0);
  const Index block_rows = block_count(n, 1);
  const Index per_row = weight.index.size() / kEntryBytes / block_rows;
  if (per_row == 0 || per_row * block_rows * kEntryBytes != weight.index.size()) {
    fail(Status::corrupt_index, "an index of {} bytes does not fit n = {}", weight.index.size(), n);
  }
  std::map<Index, Index> votes;
  std::string problem = "no block gives a size that fits n";
  for (Index row = 1; row <= block_rows; ++row) {
    try {
      const Index size = claimed_block_size(weight.bytes, weight.index, row * per_row - 1);
      const Index cols = size / whole.rows;
      if (size % (whole.rows * kSlabCols) == 0 && cols > 0 && cols <= whole.cols) ++votes[cols];
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  weight.bytes.drop_pages();
  if (votes.empty()) fail(Status::corrupt_weight, "k is unknown: {}", problem);
  const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return (per_row - 1) * whole.cols + std::max_element(votes.begin(), votes.end(), rarer)->first;
}

/// The values of k that the config allows a layer of this name.
std::set<Index> k_from_config(const Config& config, const std::string& layer, int tp) {
  const auto share = [&](Index size) { return size % tp == 0 ? size / tp : 0; };
  const Index attention = share(config.heads * config.head_dim);
  const Index mlp = share(config.intermediate_size);
  if (ends_with_any(layer, {".o_proj", "attn.c_proj"})) return {attention};
  if (ends_with_any(layer, {".down_proj", "mlp.c_proj"})) return {mlp};
  if (ends_with_any(layer, {".q_proj", ".k_proj", ".v_proj", ".qkv_proj", ".c_attn", ".gate_proj",
                            ".up_proj", ".gate_up_proj", ".w2_w1"})) {
    return {config.hidden_size};
  }
  return {config.hidden_size, attention, mlp};
}

/// Sets the weight's shape and storage without `info`. Throws unless the shape is certain.
void infer_shape(StoredTensor& weight, Index n, const std::set<Index>& allowed_k) {
  if (n < 1) fail(Status::invalid_file, "n is unknown: there is no usable info, and no scales");
  const Index item = item_size(weight.dtype);
  const Index most = cols_from_blocks(weight, n) / item;
  const Index least = most - kSlabCols / item + 1;
  check_index({weight.bytes, weight.index, n, most * item});
  const std::vector<Index> fitting(allowed_k.lower_bound(least), allowed_k.upper_bound(most));
  const bool settled = fitting.size() == 1;
  weight.shape = {n, settled ? fitting[0] : most};
  weight.storage = settled ? Storage::compressed : Storage::ambiguous;
  if (!settled) {
    fail(Status::invalid_file,
         "k is ambiguous: there is no usable info, the blocks allow {} to {}, and {} gives {} of "
         "these",
         least, most, kConfigName, fitting.empty() ? "none" : "several");
  }
}

void fold_compressed(Rank& rank, StoredTensor& weight, const Config& config, int tp,
                     Faults& faults) {
  const std::string layer = layer_of(weight.name);
  const auto index = take(rank, layer + ".index");
  const auto info = take(rank, layer + ".info");
  bool usable = index.has_value();
  if (!index && rank.all_read) faults.add({weight.file, layer + ".index", "is missing"});
  for (const auto& bytes : {std::optional(weight), index}) {
    if (!bytes || (is_byte_string(*bytes) && bytes->shape[0] > 0)) continue;
    faults.add(bytes->fault("expected the int8 bytes of a compressed layer, of rank 1, found " +
                            describe(bytes->dtype, bytes->shape)));
    usable = false;
  }
  // Scales outweigh the label, which may be the very thing that is wrong.
  const bool has_scales = rank.find(layer + ".deq_scale") || rank.find(layer + ".quant_bias");
  const bool is_int8 = has_scales || dense_label(rank.label(weight.name)) == kW8a8s;
  weight.dtype = is_int8 ? Dtype::int8 : Dtype::float16;
  weight.shape = {};
  weight.storage = Storage::broken;
  weight.has_info = info.has_value();
  if (!usable) return;
  weight.index = index->bytes;

  try {
    if (info) {
      weight.shape = shape_from_info(*info, weight);
      weight.storage = Storage::compressed;
      return;
    }
  } catch (const Error& error) {
    faults.add(info->fault(error.what()));  // Go on, so that the blocks can still be checked.
  }
  try {
    infer_shape(weight, n_from_scales(rank, layer), k_from_config(config, layer, tp));
  } catch (const Error& error) {
    faults.add(weight.fault(error.what()));
  }
}

}  // namespace

void find_layers(Rank& rank, const Config& config, int tp, Faults& faults) {
  std::map<std::string, std::string> sorted;
  for (auto& [name, tensor] : rank.tensors) {
    if (!ends_with(name, ".weight")) continue;
    const std::string layer = layer_of(name);
    if (looks_compressed(rank, tensor)) {
      fold_compressed(rank, tensor, config, tp, faults);
    } else if (tensor.shape.size() != 2 ||
               (tensor.dtype != Dtype::int8 && dense_label(rank.label(name)) != kW16a16s)) {
      continue;
    }
    sorted.emplace(natural_key(layer), layer);
  }
  for (const auto& [key, layer] : sorted) rank.layers.push_back(layer);
}

std::vector<LayerSummary> summarise_layers(const Rank& rank) {
  std::vector<LayerSummary> summaries;
  for (const std::string& layer : rank.layers) {
    const StoredTensor& weight = rank.weight(layer);
    LayerSummary& summary = summaries.emplace_back();
    summary.name = layer;
    summary.rank = rank.number;
    summary.dtype = weight.dtype;
    if (weight.storage != Storage::broken) summary.n = weight.shape[0];
    if (weight.has_shape()) summary.k = weight.shape[1];
    summary.compressed = weight.is_compressed();
    summary.stored_bytes = weight.bytes.size();
    summary.blocks = weight.index.size() / kEntryBytes;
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

std::vector<LayerSummary> summarise_layers(const Checkpoint& checkpoint) {
  std::vector<LayerSummary> layers;
  for (const Rank& rank : checkpoint.ranks) {
    for (LayerSummary& layer : summarise_layers(rank)) layers.push_back(std::move(layer));
  }
  return layers;
}

std::string outgrown(Index size, Index dense_size) {
  return text("takes {} bytes compressed, more than the k * n = {} that a runtime can load", size,
              dense_size);
}

std::string describe(Dtype dtype, const Shape& shape) {
  return text("{} {}", name(dtype), to_string(shape));
}

}  // namespace linsparse::files::checkpoint
