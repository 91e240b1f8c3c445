#include "checkpoint/open/layers.h"

#include <algorithm>

#include "io/formats/dtypes.h"
#include "linsparse/blocks.h"
#include "linsparse/files/weights.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Moves a tensor to `rank.compressed_parts`, if it is there.
const StoredTensor* set_aside(Rank& rank, const TensorName& name) {
  auto node = rank.tensors.extract(name);
  return node.empty() ? nullptr : &rank.compressed_parts.insert(std::move(node)).position->second;
}

bool is_byte_string(const StoredTensor& tensor) {
  return tensor.dtype == Dtype::int8 && tensor.shape.size() == 1;
}

/// It takes two signs, so that a damaged layer is not missed, nor another operator's mistaken.
bool looks_compressed(const Rank& rank, const StoredTensor& weight) {
  const auto has = [&](Role role) { return rank.find(weight.name.with(role)) != nullptr; };
  const bool weak_sign =
      has(Role::info) || has(Role::deq_scale) || is_compressed(rank.label(weight.name));
  return int{is_byte_string(weight)} + int{has(Role::index)} + int{weak_sign} >= 2;
}

/// Throws unless `info` is well formed and fits the weight's index.
Shape shape_from_info(const StoredTensor& info, const StoredTensor& weight) {
  Shape shape = read_info(info.values(), weight.dtype);
  try {
    check_index({weight.bytes, weight.index, shape[0], shape[1] * item_size(weight.dtype)});
  } catch (const Error& error) {
    fail_at(info.place(), error.status(), "n = {} and k = {} does not fit: {}", shape[0], shape[1],
            error.what());
  }
  return shape;
}

Index n_from_scales(const Rank& rank, const TensorName& weight) {
  for (const Role role : {Role::deq_scale, Role::quant_bias}) {
    const StoredTensor* tensor = rank.find(weight.with(role));
    if (tensor != nullptr && tensor->shape.size() == 1) return tensor->shape[0];
  }
  return rank.description != nullptr ? rank.description->number(weight.with(Role::weight_outdim))
                                     : 0;
}

/// With the most columns that the blocks allow. Throws if they do not fit n.
Shape shape_from_blocks(const StoredTensor& weight, Index n) try {
  if (n < 1) fail(Status::invalid_file, "n is unknown: there is no usable info, and no scales");
  const Index most = claimed_columns(weight.bytes, weight.index, n).most;
  weight.bytes.drop_pages();
  check_index({weight.bytes, weight.index, n, most});
  return {n, most / item_size(weight.dtype)};
} catch (const Error& error) {
  throw error.in(weight.file, weight.name.text());
}

void join_compressed_parts(Rank& rank, StoredTensor& weight, Findings& findings) {
  const TensorName& name = weight.name;
  const StoredTensor* stored = &rank.compressed_parts.emplace(name, weight).first->second;
  const StoredTensor* index = set_aside(rank, name.with(Role::index));
  const StoredTensor* info = set_aside(rank, name.with(Role::info));
  bool is_usable = index != nullptr;
  if (!is_usable && rank.all_read) {
    findings.damage(Code::missing_tensor, {weight.file, name.with(Role::index).text()},
                    "is missing");
  }
  for (const StoredTensor* bytes : {stored, index}) {
    if (bytes == nullptr || (is_byte_string(*bytes) && bytes->shape[0] > 0)) continue;
    findings.damage(Code::wrong_shape, bytes->place(),
                    "expected the int8 bytes of a compressed layer, of rank 1, found " +
                        type_and_shape(bytes->dtype, bytes->shape));
    is_usable = false;
  }
  // Scales outweigh the label, which may be the very thing that is wrong.
  const bool has_scales =
      rank.find(name.with(Role::deq_scale)) || rank.find(name.with(Role::quant_bias));
  weight.dtype = has_scales || is_int8(rank.label(name)) ? Dtype::int8 : Dtype::float16;
  weight.shape = {};
  weight.storage = Storage::broken;
  if (!is_usable) return;
  weight.index = index->bytes;

  const auto from_info = [&] { weight.shape = shape_from_info(*info, weight); };
  const auto from_blocks = [&] {
    weight.shape = shape_from_blocks(weight, n_from_scales(rank, name));
  };
  if (info != nullptr && findings.attempt(Code::wrong_shape, from_info)) {
    weight.storage = Storage::compressed;
  } else if (findings.attempt(Code::wrong_shape, from_blocks)) {
    weight.storage = Storage::ambiguous;
  }
}

bool is_dense_layer(const Rank& rank, const StoredTensor& weight, bool has_foreign_layers) {
  const QuantType label = rank.label(weight.name);
  if (weight.shape.size() != 2) return false;
  return dense_form(label) == QuantType::w16a16s ||
         (weight.dtype == Dtype::int8 && (!has_foreign_layers || is_int8(label)));
}

}  // namespace

Rank with_layers(Rank rank, bool has_foreign_layers, Findings& findings) {
  std::multimap<std::string, TensorName> sorted;
  for (auto& [name, tensor] : rank.tensors) {
    if (name.role != Role::weight) continue;
    if (looks_compressed(rank, tensor)) {
      join_compressed_parts(rank, tensor, findings);
    } else if (!is_dense_layer(rank, tensor, has_foreign_layers)) {
      continue;
    }
    tensor.is_layer = true;
    sorted.emplace(natural_key(name.module), name);
  }
  for (const auto& [key, name] : sorted) rank.layers.push_back(name);
  return rank;
}

Rank with_exact_shapes(Rank rank, const RankMap& map, Findings& findings) {
  std::optional<std::map<TensorName, Shape>> expected;
  for (auto& [name, weight] : rank.tensors) {
    if (weight.storage != Storage::ambiguous) continue;
    if (!expected) {
      expected.emplace();
      for (const Slot& slot : map(rank.number)) expected->emplace(slot.name, slot.shape);
    }
    const Index item = item_size(weight.dtype);
    const auto bytes = claimed_columns(weight.bytes, weight.index, weight.shape[0]);
    weight.bytes.drop_pages();
    const Index least = (bytes.least + item - 1) / item;
    const Index most = bytes.most / item;
    const Shape& shape = (*expected)[name];
    if (shape.size() == 2 && shape[1] >= least && shape[1] <= most) {
      weight.shape[1] = shape[1];
      weight.storage = Storage::compressed;
    } else {
      findings.damage(Code::wrong_shape, weight.place(),
                      text("k is ambiguous: there is no usable info, the blocks allow {} to {}, "
                           "and {} gives none of these",
                           least, most, kConfigName));
    }
  }
  return rank;
}

std::vector<LayerInfo> summarise_layers(const Rank& rank) {
  std::vector<LayerInfo> summaries;
  for (const TensorName& name : rank.layers) {
    const StoredTensor& weight = rank.tensors.at(name);
    LayerInfo& summary = summaries.emplace_back();
    summary.name = name.module;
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
