#include "checkpoint/convert/layout_files.h"

#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

void label_compressed(const TensorName& weight, QuantType type, Description& description) {
  for (const Role role : {Role::weight, Role::index, Role::info}) {
    description.set(weight.with(role), type);
  }
}

/// As few files as the limit on a header allows.
std::vector<std::vector<OutputTensor>> split_into_files(std::vector<OutputTensor> tensors,
                                                        const Metadata& metadata) {
  std::vector<std::vector<OutputTensor>> files;
  while (!tensors.empty()) {
    Index entries_left = SafetensorsWriter::count_fitting(header_of(tensors), metadata);
    auto end = tensors.begin();
    while (end != tensors.end() && (entries_left -= end->compress ? 3 : 1) >= 0) ++end;
    end = std::max(end, tensors.begin() + 1);
    files.emplace_back(std::make_move_iterator(tensors.begin()), std::make_move_iterator(end));
    tensors.erase(tensors.begin(), end);
  }
  return files;
}

Description describe_mindie_part(const Sharding& target, int rank, const Description& source,
                                 const std::vector<OutputTensor>& tensors) {
  const QuantType type = compressed_form(target.contents.type);
  const TensorName version{"version"};
  const TensorName group_size{"group_size"};
  Description part;
  part.set_model_type(type);
  part.set(version, source.word(version).empty() ? "0.0.0" : source.word(version));
  if (source.number(group_size) > 0) part.set(group_size, source.number(group_size));
  std::map<TensorName, const LazyTensor*> written;
  for (const auto& [name, values, compress] : tensors) {
    written[name] = &values;
    part.set(name, is_int8_role(name.role) ? QuantType::w8a8s : QuantType::floating);
    if (compress) label_compressed(name, type, part);
    if (compress && type == QuantType::w16a16sc) {
      part.set(name.with(Role::weight_outdim), values.shape[0]);
    }
  }
  for (const Slot& slot : target.slots(rank)) {
    const std::optional<TensorName> key = mindie_key_for_bias(target, slot);
    if (!key || written.count(slot.name) == 0) continue;
    if (key->role == Role::bias_outdim) {
      part.set(*key, slot.shape[0]);
    } else if (!is_zero(*written[slot.name], {})) {
      part.set(*key, QuantType::floating);
    }
  }
  return part;
}

}  // namespace

Description unsharded_description(const Folder& source, const Unsharded& model) {
  const Rank& rank = source.ranks.front();
  const QuantType type = dense_form(source.type);
  const bool is_by_family = model.architecture->is_known();
  const Description stated = rank.description ? rank.description->decompressed() : Description();
  Description description = stated.without([&](const TensorName& key) {
    if (source.layout == Layout::mindie) return key.role != Role::other;  // Its names are its own.
    const bool may_be_stale = key.role == Role::info || key.role == Role::weight_scale;
    return !is_sharded(source.layout) && may_be_stale && rank.find(key) == nullptr;
  });
  for (const auto& [name, tensor] : model.tensors) {
    const bool is_matrix = name.role == Role::weight && tensor.shape.size() == 2;
    const bool is_quantised =
        tensor.origin().is_layer || (is_int8_role(name.role) && model.int8_layer(name.module));
    const QuantType label = description.label(name);
    const bool needs_label =
        is_matrix || (is_by_family && name.role != Role::other && model.why_unused(name).empty());
    const bool is_refuted = is_matrix && !is_quantised && is_int8(label);
    if ((needs_label && label == QuantType::unlabelled) || is_refuted) {
      description.set(name, is_quantised ? type : QuantType::floating);
    }
  }
  if (description.model_type() != type) description.set_model_type(type);
  return description;
}

Description describing_exactly(const std::vector<OutputTensor>& tensors, const Description& all) {
  std::set<TensorName> names;
  for (const OutputTensor& tensor : tensors) names.insert(tensor.name);
  Description description = all.without(
      [&](const TensorName& key) { return key.role != Role::other && names.count(key) == 0; });
  for (const TensorName& name : names) {
    if (description.has(name)) continue;
    description.set(name,
                    looks_like_smoothed_norm(name.module) ? QuantType::w8a8s : QuantType::floating);
  }
  return description;
}

void add_unsharded_files(Description description, std::vector<OutputTensor> tensors,
                         const Metadata& metadata, Plan& plan) {
  const bool compresses = plan.layout == Layout::modelslim;
  const QuantType dense = description.model_type();
  const QuantType type = compresses ? compressed_form(dense) : dense;
  description.set_model_type(type);
  for (const OutputTensor& tensor : tensors) {
    if (!tensor.compress) continue;
    label_compressed(tensor.name, compressed_form(description.label(tensor.name)), description);
  }
  plan.descriptions[compresses ? description.file_name() : kDescriptionName] = description;

  std::vector<std::vector<OutputTensor>> files = split_into_files(std::move(tensors), metadata);
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string number =
        files.size() == 1 ? "" : text("-{:05}-of-{:05}", i + 1, files.size());
    plan.weights[text("quant_model_weight_{}{}.safetensors", lower_label_of(type), number)] = {
        metadata, std::move(files[i])};
  }
}

void add_vllm_files(Description description, Ranks ranks, const Metadata& metadata, Plan& plan) {
  for (const TensorName& key : description.tensors()) {
    if (key.role == Role::weight && description.label(key) == QuantType::w8a8s) {
      description.set(key, QuantType::w8a8sc);
    }
  }
  description.set_model_type(QuantType::w8a8sc);
  description.set({"version"}, "1.0.0");
  plan.descriptions[kDescriptionName] = std::move(description);
  const int tp = static_cast<int>(ranks.size());
  for (int rank = 0; rank < tp; ++rank) {
    plan.weights[rank_location(plan.layout, rank, tp)] = {metadata, std::move(ranks[rank])};
  }
}

void add_mindie_files(const Sharding& target, const Description& description, Ranks ranks,
                      const Metadata& metadata, Plan& plan) {
  const QuantType type = compressed_form(target.contents.type);
  for (int rank = 0; rank < target.tp; ++rank) {
    const Path folder = rank_location(target.layout, rank, target.tp);
    const Description part = describe_mindie_part(target, rank, description, ranks[rank]);
    // MindIE looks for W16A16SC's description under this name at any version.
    const std::string file = type == QuantType::w16a16sc ? kDescriptionName : part.file_name();
    plan.descriptions[folder / file] = part;
    plan.weights[folder / text("quant_model_weight_{}.safetensors", lower_label_of(type))] = {
        metadata, std::move(ranks[rank])};
  }
}

}  // namespace linsparse::files::checkpoint
