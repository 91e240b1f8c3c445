#include "checkpoint/open/model_type.h"

#include <algorithm>

#include "checkpoint/schema/config.h"

namespace linsparse::files::checkpoint {
namespace {

const Rank* first_described(const std::vector<Rank>& ranks) {
  const auto rank = std::find_if(ranks.begin(), ranks.end(),
                                 [](const Rank& each) { return each.description != nullptr; });
  return rank == ranks.end() ? nullptr : &*rank;
}

/// Older exports label their smoothed norms as they do their layers.
std::optional<TensorName> find_labelled_weight(const Description& description,
                                               bool (*is_wanted)(QuantType)) {
  for (const TensorName& name : description.tensors()) {
    const bool is_weight = name.role == Role::weight && !looks_like_smoothed_norm(name.module);
    if (is_weight && is_wanted(description.label(name))) return name;
  }
  return {};
}

}  // namespace

std::optional<ForeignType> find_foreign_type(const std::vector<Rank>& ranks, const Json& config) {
  const Rank* rank = first_described(ranks);
  if (rank == nullptr) {
    const std::string method = config["quantization_config"]["quant_method"].word();
    if (method.empty() || method == "ascend") return {};
    return ForeignType{method, {kConfigName}};
  }
  const Description& description = *rank->description;
  const auto is_foreign = [](QuantType type) { return type == QuantType::foreign; };
  if (const auto name = find_labelled_weight(description, is_foreign)) {
    return ForeignType{description.word(*name), {rank->description_file, name->text()}};
  }
  if (!is_foreign(description.model_type()) || find_labelled_weight(description, is_sparse)) {
    return {};
  }
  return ForeignType{description.model_label(), {rank->description_file}};
}

QuantType find_model_type(const std::vector<Rank>& ranks, bool has_foreign_layers) {
  bool all_read = true;
  bool has_layers = false;
  bool has_int8 = false;
  bool has_compressed = false;
  bool has_weight_scale = false;
  for (const Rank& rank : ranks) {
    all_read &= rank.all_read;
    for (const TensorName& name : rank.layers) {
      const StoredTensor& weight = rank.tensors.at(name);
      if (weight.is_compressed() && weight.dtype == Dtype::int8) return QuantType::w8a8sc;
      has_layers = true;
      has_int8 |= weight.dtype == Dtype::int8;
      has_compressed |= weight.is_compressed();
      has_weight_scale |= rank.find(name.with(Role::weight_scale)) != nullptr;
    }
  }
  if (has_compressed) return QuantType::w16a16sc;
  const Rank* described = first_described(ranks);
  if (has_layers && described && find_labelled_weight(*described->description, is_sparse)) {
    return has_int8 ? QuantType::w8a8s : QuantType::w16a16s;
  }
  if (has_foreign_layers) return QuantType::foreign;
  if (described != nullptr) {
    const QuantType stated = described->description->model_type();
    if (stated == QuantType::foreign) return QuantType::unlabelled;  // Its own labels refute it.
    return all_read ? dense_form(stated) : stated;
  }
  if (has_int8) return has_weight_scale ? QuantType::w8a8 : QuantType::w8a8s;
  return all_read ? QuantType::floating : QuantType::unlabelled;
}

}  // namespace linsparse::files::checkpoint
