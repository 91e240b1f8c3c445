#include "checkpoint/checks.h"

#include <algorithm>

#include "checkpoint/layers.h"
#include "checkpoint/model.h"
#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

bool is_vllm(Layout layout) {
  return layout == Layout::vllm_ascend || layout == Layout::vllm_mindspore;
}

std::string quoted(const std::string& label) {
  return label.empty() ? "no label" : "the label " + excerpt(label);
}

void check_companion(const Rank& rank, const StoredTensor& weight, const char* suffix,
                     std::initializer_list<Dtype> dtypes, const Shape& shape, Faults& faults) {
  const std::string name = layer_of(weight.name) + suffix;
  const StoredTensor* tensor = rank.find(name);
  if (tensor == nullptr) {
    if (rank.all_read) faults.add({weight.file, name, "is missing"});
  } else if (std::count(dtypes.begin(), dtypes.end(), tensor->dtype) == 0 ||
             (!shape.empty() && tensor->shape != shape)) {
    std::string types;
    for (const Dtype dtype : dtypes)
      types += text("{}{}", types.empty() ? "" : " or ", files::name(dtype));
    faults.add(tensor->fault(text("expected {}{}, found {}", types,
                                  shape.empty() ? "" : " " + to_string(shape),
                                  describe(tensor->dtype, tensor->shape))));
  }
}

/// Finds what belongs to a quantised layer, beside a weight that is missing or is none.
void check_orphans(const Rank& rank, Faults& faults) {
  for (const auto& [name, tensor] : rank.tensors) {
    const std::string weight_name = layer_of(name) + ".weight";
    const StoredTensor* weight = rank.find(weight_name);
    if (ends_with_any(name, {".deq_scale", ".quant_bias"})) {
      if (weight == nullptr) {
        faults.add_if_first({rank.location, weight_name, "is missing"});
      } else if (!weight->is_compressed() &&
                 (weight->dtype != Dtype::int8 || weight->shape.size() != 2)) {
        faults.add_if_first(weight->fault(text("expected int8 [n, k] beside {}, found {}", name,
                                               describe(weight->dtype, weight->shape))));
      }
    } else if (ends_with(name, ".info") && weight != nullptr &&
               is_compressed(compressed_label(rank.label(weight_name)))) {
      faults.add(tensor.fault("belongs to no compressed weight"));
    }
  }
}

void check_layer_labels(const Rank& rank, const Description& description, Faults& faults) {
  for (const std::string& layer : rank.layers) {
    const StoredTensor& weight = rank.weight(layer);
    const std::string_view dense = weight.dtype == Dtype::int8 ? kW8a8s : kW16a16s;
    const std::string expected =
        weight.is_compressed() ? compressed_label(dense) : std::string(dense);
    for (const std::string& key : rank.keys(weight.name)) {
      const std::string label = description.label(key);
      const bool is_other_scheme = !weight.is_compressed() && !label.empty() && label != kFloat &&
                                   !is_compressed(compressed_label(label));
      if (label == expected || is_other_scheme) continue;
      faults.add_if_first({rank.description_file, key,
                           text("expected the label {} for a {} {} weight, found {}", expected,
                                weight.is_compressed() ? "compressed" : "dense",
                                files::name(weight.dtype), quoted(label))});
    }
  }
}

bool holds(const Checkpoint& checkpoint, const Rank& rank, const std::string& key) {
  if (rank.find(key) != nullptr || ends_with_any(key, {".module.weight", ".module.bias"}))
    return true;
  if (is_vllm(checkpoint.layout) && rank.find(fused_name(key)) != nullptr) return true;
  const StoredTensor* weight = rank.find(layer_of(key) + ".weight");
  if (ends_with(key, ".info")) return weight != nullptr && weight->has_info;
  const bool may_be_tied = !checkpoint.config || checkpoint.config->tied_embeddings;
  if (may_be_tied && key == "lm_head.weight") return true;
  return may_be_tied && key == "model.embed_tokens.weight" &&
         rank.find("lm_head.weight") != nullptr;
}

/// Other keys that name no tensor are metadata.
void check_described_tensors(const Checkpoint& checkpoint, const Rank& rank,
                             std::initializer_list<std::string_view> suffixes, Faults& faults) {
  if (!rank.description || !rank.all_read) return;
  for (const std::string& key : rank.description->labelled_keys()) {
    if (!ends_with_any(key, suffixes) || holds(checkpoint, rank, key)) continue;
    faults.add_if_first({rank.location, is_vllm(checkpoint.layout) ? fused_name(key) : key,
                         "is missing, though " + rank.description_file + " lists it"});
  }
}

void check_equal_ranks(const Rank& first, const Rank& rank, Faults& faults) {
  const auto check_present = [&](const Rank& in, const StoredTensor& tensor) {
    if (in.all_read && in.find(tensor.name) == nullptr) {
      faults.add_if_first({in.location, tensor.name, "is missing, though it is in " + tensor.file});
    }
  };
  for (const auto& [name, tensor] : first.tensors) check_present(rank, tensor);
  for (const auto& [name, tensor] : rank.tensors) {
    check_present(first, tensor);
    const StoredTensor* other = first.find(name);
    if (other == nullptr || !other->has_shape() || !tensor.has_shape()) continue;
    if (other->dtype == tensor.dtype && other->shape == tensor.shape) continue;
    faults.add_if_first(
        tensor.fault(text("expected {} as in {}, found {}", describe(other->dtype, other->shape),
                          other->file, describe(tensor.dtype, tensor.shape))));
  }
}

/// Older exports label their copies of norms as quantised, so only matrices count.
void check_float_labels(const Rank& rank, Faults& faults) {
  for (const auto& [name, tensor] : rank.tensors) {
    if (!ends_with(name, ".weight") || tensor.shape.size() != 2) continue;
    const std::string label = rank.label(name);
    if (tensor.dtype == Dtype::int8) continue;
    // A tied lm_head goes by the embedding's label.
    if (label.empty() && name != "lm_head.weight") {
      faults.add_if_first({rank.description_file, rank.keys(name).front(), "has no label"});
    }
    if (dense_label(label) != kW8a8s && label != kW8a8) continue;
    faults.add_if_first(
        {rank.description_file, rank.keys(name).front(),
         text("expected int8 for the label {}, found {}", label, files::name(tensor.dtype))});
  }
}

void check_index_labels(const Rank& rank, Faults& faults) {
  for (const std::string& layer : rank.layers) {
    const StoredTensor& weight = rank.weight(layer);
    const std::string expected = rank.label(weight.name);
    if (!weight.is_compressed() || !is_compressed(expected)) continue;
    for (const std::string& key : {layer + ".index", layer + ".info"}) {
      if (rank.label(key) == expected || (ends_with(key, ".info") && !weight.has_info)) continue;
      faults.add({rank.description_file, key,
                  text("expected the label {}, found {}", expected, quoted(rank.label(key)))});
    }
  }
}

void check_loadable_weights(const Checkpoint& checkpoint, const Rank& rank, Faults& faults) {
  for (const std::string& layer : rank.layers) {
    const StoredTensor& weight = rank.weight(layer);
    if (weight.decodes() && weight.bytes.size() > whole(weight).size_in_bytes()) {
      faults.add(weight.fault(outgrown(weight.bytes.size(), whole(weight).size_in_bytes())));
    }
    if (checkpoint.layout == Layout::vllm_ascend && weight.is_compressed() && !weight.has_info &&
        rank.all_read) {
      faults.add({weight.file, layer + ".info", "is missing, and vllm-ascend requires it"});
    }
  }
}

void check_vllm_files(const Checkpoint& checkpoint, Faults& faults) {
  const std::string config(kConfigName);
  if (!checkpoint.config) {
    faults.add_if_first({config, "", "is missing"});
  } else if (checkpoint.config->has_quantization_config) {
    faults.add({config, "", "has a quantization_config, which vLLM would read as the description"});
  }
  const std::string& description = checkpoint.ranks.front().description_file;
  if (!description.empty() && description != kDescriptionName) {
    faults.add({description, "", text("must be named {} for vllm-ascend", kDescriptionName)});
  }
}

}  // namespace

void check_layer(const Rank& rank, const StoredTensor& weight, Faults& faults) {
  if (weight.dtype != Dtype::int8) {
    if (weight.dtype != Dtype::float16) {
      faults.add(weight.fault(
          text("expected float16 for {}, found {}", kW16a16s, files::name(weight.dtype))));
    }
    return;
  }
  // Other schemes with int8 weights, such as W8A16, have other tensors.
  const std::string label = dense_label(rank.label(weight.name));
  if (!weight.is_compressed() && label != kW8a8s && label != kW8a8) return;
  const Shape per_row = weight.storage == Storage::broken ? Shape{} : Shape{weight.shape[0]};
  check_companion(rank, weight, ".quant_bias", {Dtype::int32}, per_row, faults);
  check_companion(rank, weight, ".deq_scale", {Dtype::int64, Dtype::uint64, Dtype::float32},
                  per_row, faults);
  check_companion(rank, weight, ".input_scale", {Dtype::float16, Dtype::bfloat16, Dtype::float32},
                  {1}, faults);
  check_companion(rank, weight, ".input_offset",
                  {Dtype::int8, Dtype::float16, Dtype::bfloat16, Dtype::float32}, {1}, faults);
}

Faults check_structure(const Checkpoint& checkpoint) {
  Faults faults = checkpoint.faults;
  const Rank* first = nullptr;
  for (const Rank& rank : checkpoint.ranks) {
    for (const std::string& layer : rank.layers) check_layer(rank, rank.weight(layer), faults);
    if (rank.description) {
      check_layer_labels(rank, *rank.description, faults);
    } else if (rank.description_file.empty() && !rank.layers.empty() &&
               is_compressed(compressed_label(checkpoint.quant_type))) {
      const bool is_per_part = checkpoint.layout == Layout::mindie;
      const Path folder = is_per_part ? Path(rank.location).parent_path() : "";
      faults.add_if_first({(folder / kDescriptionName).string(), "", "is missing"});
    }
    if (rank.all_read) check_orphans(rank, faults);
    check_described_tensors(checkpoint, rank, {".weight"}, faults);
    if (first != nullptr) check_equal_ranks(*first, rank, faults);
    if (first == nullptr && rank.all_read) first = &rank;
  }
  return faults;
}

Faults check_headers(const Checkpoint& checkpoint) {
  Faults faults = check_structure(checkpoint);
  for (const auto& [file, description] : checkpoint.descriptions) {
    if (description.quant_type() == checkpoint.quant_type) continue;
    faults.add({file, "",
                text("says the model is {}, but its tensors are {}",
                     excerpt(description.quant_type()), excerpt(checkpoint.quant_type))});
  }
  for (const Rank& rank : checkpoint.ranks) {
    if (rank.description) check_float_labels(rank, faults);
    check_loadable_weights(checkpoint, rank, faults);
    // vLLM's description is that of the unsharded model, and lists tensors that it drops.
    if (!is_vllm(checkpoint.layout)) {
      check_index_labels(rank, faults);
      check_described_tensors(checkpoint, rank,
                              {".bias", ".info", ".weight_scale", ".weight_offset"}, faults);
    }
  }
  if (checkpoint.layout == Layout::vllm_ascend && is_compressed(checkpoint.quant_type)) {
    check_vllm_files(checkpoint, faults);
  }
  return faults;
}

}  // namespace linsparse::files::checkpoint
