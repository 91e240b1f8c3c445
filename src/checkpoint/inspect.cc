// A deployer's questions, answered from headers and indexes.
#include "checkpoint/checks.h"
#include "checkpoint/floats.h"
#include "checkpoint/layers.h"
#include "checkpoint/strings.h"
#include "format/checks.h"

namespace linsparse::files {
namespace checkpoint {
namespace {

/// Runtimes hold floats as float16, and scales as int64.
Index bytes_on_card(const Folder& folder, const Whole& stored) {
  const Traits& traits = folder.rules().traits;
  const bool is_tied = folder.model && folder.model->tied && !folder.rules().is_sharded();
  Index bytes = 0;
  for (const auto& [name, values] : stored.tensors) {
    const bool is_repeat =
        is_tied && name == kHeadWeight && stored.find(folder.model->embedding + ".weight");
    if (is_repeat) continue;
    const StoredTensor& tensor = values.origin();
    const bool stays_small = tensor.is_compressed() && !traits.allocates_dense;
    bytes += (stays_small ? tensor.bytes.size() : values.size_in_bytes()) + tensor.index.size();
  }
  return bytes;
}

std::vector<std::string> float_layers(const Rank& rank) {
  std::map<std::string, std::string> sorted;
  for (const auto& [name, tensor] : rank.tensors) {
    const bool is_table =
        contains(name, "embed") || contains(name, ".wte.") || contains(name, ".wpe.");
    if (ends_with(name, ".weight") && tensor.shape.size() == 2 && !tensor.is_layer && !is_table) {
      sorted.emplace(natural_key(name), layer_of(name));
    }
  }
  std::vector<std::string> names;
  names.reserve(sorted.size());
  for (const auto& [key, name] : sorted) names.push_back(name);
  return names;
}

/// All ranks have the same shapes.
std::vector<OutsideLimits> outside_limits(const Rank& rank) {
  std::vector<OutsideLimits> found;
  for (const std::string& layer : rank.layers) {
    const StoredTensor& weight = rank.weight(layer);
    if (weight.dtype != Dtype::int8 || !weight.has_shape()) continue;
    const std::string why = why_outside_manual(weight.shape[0], weight.shape[1]);
    if (!why.empty()) found.push_back({layer, weight.shape[0], weight.shape[1], why});
  }
  return found;
}

}  // namespace
}  // namespace checkpoint

Inspection Checkpoint::inspect() const {
  using namespace checkpoint;
  const Folder& folder = *folder_;
  const Rank& first = folder.ranks.front();
  Inspection result;
  static_cast<Summary&>(result) = summarise(check_headers(folder));
  result.architecture = folder.config.value_or(Config()).architecture();
  result.other_chip =
      std::any_of(first.tensors.begin(), first.tensors.end(), [](const auto& entry) {
        return ends_with(entry.first, ".deq_scale") && entry.second.dtype == Dtype::float32;
      });
  const Loading loading =
      result.other_chip && is_sparse(folder.quant_type)
          ? Loading{"", "",
                    "no runtime loads it on a 310P as it is; " + how_to_convert(folder.quant_type)}
          : folder.rules().loading(folder.quant_type, folder.tp);
  result.runtime = loading.runtime;
  result.flags = loading.flags;
  result.advice = loading.advice;
  for (const Rank& rank : folder.ranks) {
    result.card_bytes.push_back(bytes_on_card(folder, as_stored(rank)));
  }
  result.layers = layers();
  result.float_layers = float_layers(first);
  if (is_sparse(folder.quant_type)) result.outside_limits = outside_limits(first);
  return result;
}

}  // namespace linsparse::files
