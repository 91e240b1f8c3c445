#include "checkpoint/report/inspect.h"

#include "checkpoint/convert/loading.h"
#include "checkpoint/model/floats.h"
#include "checkpoint/open/layers.h"
#include "checkpoint/verify/runtimes.h"
#include "checkpoint/verify/verify.h"
#include "io/formats/dtypes.h"

namespace linsparse::files::checkpoint {
namespace {

/// Runtimes hold floats as float16, and vllm-ascend allocates a compressed weight's dense size.
Index bytes_in_runtime(const Folder& folder, const Rank& rank) {
  const Architecture& architecture = folder.architecture;
  const bool has_table_twice =
      architecture.is_tied && !is_sharded(folder.layout) && rank.find(architecture.embedding);
  Index bytes = 0;
  for (const auto& [name, tensor] : rank.tensors) {
    if (!tensor.has_shape() || (has_table_twice && looks_like_head(name.module))) continue;
    const bool stays_small = tensor.is_compressed() && folder.layout != Layout::vllm_ascend;
    bytes +=
        tensor.index.size() +
        (stays_small ? tensor.bytes.size() : byte_count(dtype_in_runtime(tensor), tensor.shape));
  }
  return bytes;
}

std::vector<std::string> float_layers(const Rank& rank) {
  std::multimap<std::string, std::string> sorted;
  for (const auto& [name, tensor] : rank.tensors) {
    if (name.role == Role::weight && tensor.shape.size() == 2 && is_float(tensor.dtype) &&
        !tensor.is_layer && !looks_like_embedding(name.module)) {
      sorted.emplace(natural_key(name.module), name.module);
    }
  }
  std::vector<std::string> names;
  names.reserve(sorted.size());
  for (const auto& [key, name] : sorted) names.push_back(name);
  return names;
}

}  // namespace

Inspection inspect(const Folder& folder) {
  const Examination examination = check_headers(folder);
  Inspection result;
  static_cast<Summary&>(result) = summarise(examination);
  static_cast<Loading&>(result) = find_loading(examination);
  result.architecture = architecture_name(folder.config);
  result.other_chip = is_for_another_chip(folder);
  result.float_layers = float_layers(folder.ranks.front());
  result.outside_limits = outside_limits(folder);
  for (const Rank& rank : folder.ranks) {
    result.card_bytes.push_back(bytes_in_runtime(folder, rank));
    for (LayerInfo& layer : summarise_layers(rank)) result.layers.push_back(std::move(layer));
  }
  return result;
}

}  // namespace linsparse::files::checkpoint
