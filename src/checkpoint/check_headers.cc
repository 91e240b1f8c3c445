#include "checkpoint/checks.h"
#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

std::string quoted(const std::string& label) {
  return label.empty() ? "no label" : "the label " + excerpt(label);
}

class RankChecker {
 public:
  RankChecker(const Folder& folder, const Rank& rank, Findings& findings)
      : folder_(folder), traits_(folder.rules().traits), rank_(rank), findings_(findings) {}

  void check() {
    for (const std::string& layer : rank_.layers) {
      const StoredTensor& weight = rank_.weight(layer);
      check_layer(folder_, rank_, weight, findings_);
      check_size(weight);
      if (rank_.description != nullptr) check_layer_labels(weight);
    }
    if (rank_.all_read) check_orphans();
    if (rank_.description != nullptr) {
      check_float_labels();
      if (rank_.all_read && knows_keys()) check_described_tensors();
    } else if (rank_.description_file.empty() && !rank_.layers.empty() &&
               is_sparse(folder_.quant_type)) {
      const Path part = traits_.has_rank_descriptions ? Path(rank_.location).parent_path() : "";
      findings_.add_if_first({part / kDescriptionName, "", "is missing"});
    }
  }

 private:
  /// An unknown family's tensors may have been renamed in ways that we cannot undo.
  bool knows_keys() const { return !traits_.has_source_keys || folder_.model; }

  void check_size(const StoredTensor& weight) {
    if (!weight.decodes()) return;
    const Index most = folder_.rules().most_bytes(weight.dtype, weight.shape);
    if (weight.bytes.size() > most) {
      findings_.add_curable(weight.fault(outgrown(weight.bytes.size(), most)));
    }
  }

  /// Finds what belongs to a quantised layer, beside a weight that is missing or is none.
  void check_orphans() {
    for (const auto& [name, tensor] : rank_.tensors) {
      const std::string weight_name = layer_of(name) + ".weight";
      const StoredTensor* weight = rank_.find(weight_name);
      if (ends_with_any(name, {".deq_scale", ".quant_bias"})) {
        if (weight == nullptr) {
          findings_.add_if_first({rank_.location, weight_name, "is missing"});
        } else if (!weight->is_layer || weight->dtype != Dtype::int8) {
          findings_.add_if_first(weight->fault(text("expected int8 [n, k] beside {}, found {}",
                                                    name, describe(weight->dtype, weight->shape))));
        }
      } else if (ends_with(name, ".info") && weight != nullptr &&
                 is_sparse(folder_.label(rank_, weight_name))) {
        findings_.add(tensor.fault("belongs to no compressed weight"));
      }
    }
  }

  void check_layer_labels(const StoredTensor& weight) {
    const std::string dense = weight.dtype == Dtype::int8 ? kW8a8s : kW16a16s;
    const std::string expected = weight.is_compressed() ? compressed_label(dense) : dense;
    std::vector<std::string> keys = folder_.keys(rank_, weight.name);
    for (const char* end : {".index", ".info"}) {
      const std::string key = layer_of(weight.name) + end;
      if (!traits_.has_source_keys && traits_.labels_compression && rank_.folded.count(key) != 0) {
        keys.push_back(key);
      }
    }
    for (const std::string& key : keys) {
      const std::string label = rank_.description->label(key);
      const bool is_other_scheme =
          !weight.is_compressed() && !label.empty() && label != kFloat && !is_sparse(label);
      const bool is_near = dense_label(label) == dense;
      if (label == expected || is_other_scheme || (is_near && !traits_.labels_compression) ||
          (label.empty() && !knows_keys())) {
        continue;
      }
      const Fault fault{
          rank_.description_file, key,
          text("expected the label {} for a {} {} weight, found {}", expected,
               weight.is_compressed() ? "compressed" : "dense", name(weight.dtype), quoted(label))};
      // Ranks may share a description.
      if (traits_.has_source_keys && &rank_ != &folder_.ranks.front()) continue;
      is_near || !ends_with(key, ".weight") ? findings_.add_curable(fault)
                                            : findings_.add_if_first(fault);
    }
  }

  /// Older exports label their copies of norms as quantised, so only matrices count.
  void check_float_labels() {
    if (traits_.has_source_keys && &rank_ != &folder_.ranks.front()) return;
    for (const auto& [tensor_name, tensor] : rank_.tensors) {
      if (!ends_with(tensor_name, ".weight") || tensor.shape.size() != 2 || tensor.is_layer) {
        continue;
      }
      for (const std::string& key : folder_.keys(rank_, tensor_name)) {
        const std::string label = rank_.description->label(key);
        // A tied head goes by the embedding's label.
        if (label.empty() && knows_keys() && !ends_with(key, kHeadWeight)) {
          findings_.add_curable({rank_.description_file, key, "has no label"});
        } else if (dense_label(label) == kW8a8s || label == kW8a8) {
          findings_.add_curable(
              {rank_.description_file, key,
               text("expected int8 for the label {}, found {}", label, name(tensor.dtype))});
        }
      }
    }
  }

  /// A description of the unsharded model also lists what the runtime drops.
  bool may_lack(const std::string& key) const {
    if (ends_with(key, ".inv_freq")) return true;
    if (traits_.has_source_keys && (!ends_with(key, ".weight") || contains(key, ".module."))) {
      return true;
    }
    if (folder_.model) {
      return key == folder_.model->embedding + ".weight" ||
             (key == kHeadWeight && folder_.model->tied);
    }
    const bool may_be_tied = folder_.config.value_or(Config()).flag("tie_word_embeddings", true);
    return may_be_tied && (ends_with(key, kHeadWeight) ||
                           (ends_with(key, "embed_tokens.weight") && rank_.find(kHeadWeight)));
  }

  void check_described_tensors() {
    std::set<std::string> held;
    for (const auto* tensors : {&rank_.tensors, &rank_.folded}) {
      for (const auto& [name, tensor] : *tensors) {
        held.insert(name);
        for (std::string& key : folder_.rules().keys(name)) held.insert(std::move(key));
      }
    }
    for (const std::string& key : rank_.description->labelled_keys()) {
      if (!names_a_tensor(key) || held.count(key) != 0 || may_lack(key)) continue;
      const Fault fault{rank_.location, key,
                        text("is missing, though {} lists it", rank_.description_file)};
      ends_with_any(key, {".info", ".weight_scale"}) ? findings_.add_curable(fault)
                                                     : findings_.add_if_first(fault);
    }
  }

  const Folder& folder_;
  const Traits& traits_;
  const Rank& rank_;
  Findings& findings_;
};

/// Without a map, this much holds of any sharded model.
void check_equal_ranks(const Rules& rules, const Rank& first, const Rank& rank,
                       Findings& findings) {
  const auto check_present = [&](const Rank& in, const StoredTensor& tensor) {
    const bool may_lack =
        ends_with(tensor.name, ".bias") && !rules.adds_bias(tensor.name, in.number);
    if (in.all_read && !may_lack && in.find(tensor.name) == nullptr) {
      findings.add_if_first(
          {in.location, tensor.name, "is missing, though it is in " + tensor.file});
    }
  };
  for (const auto& [name, tensor] : first.tensors) check_present(rank, tensor);
  for (const auto& [name, tensor] : rank.tensors) {
    check_present(first, tensor);
    const StoredTensor* other = first.find(name);
    if (other == nullptr || !other->has_shape() || !tensor.has_shape()) continue;
    if (other->dtype == tensor.dtype && other->shape == tensor.shape) continue;
    findings.add_if_first(
        tensor.fault(text("expected {} as in {}, found {}", describe(other->dtype, other->shape),
                          other->file, describe(tensor.dtype, tensor.shape))));
  }
}

/// For any model whose layers are numbered as usual.
void check_layer_count(const Folder& folder, const Rank& rank, Findings& findings) {
  std::set<Index> numbers;
  for (const auto& [name, tensor] : rank.tensors) {
    for (const std::string_view word : {".layers.", ".h."}) {
      if (!contains(name, word)) continue;
      std::string_view rest = std::string_view(name).substr(name.find(word) + word.size());
      if (const auto number = parse_integer(take_until(rest, "."))) numbers.insert(*number);
    }
  }
  const Config sizes = folder.config.value_or(Config()).language();
  if (numbers.empty() || !sizes.has("num_hidden_layers")) return;
  findings.attempt([&] {
    const Index layers = sizes.size("num_hidden_layers");
    for (Index number = 0; number < layers; ++number) {
      if (numbers.count(number) != 0) continue;
      fail_at({kConfigName}, Status::invalid_file,
              "num_hidden_layers is {}, but layer {} is missing", layers, number);
    }
  });
}

void check_types(const Folder& folder, Findings& findings) {
  std::set<std::string> files;
  for (const Rank& rank : folder.ranks) {
    if (rank.description == nullptr || !files.insert(rank.description_file).second) continue;
    const std::string described = rank.description->quant_type();
    const bool is_near = dense_label(described) == dense_label(folder.quant_type);
    if (described == folder.quant_type || (is_near && !folder.rules().traits.labels_compression)) {
      continue;
    }
    findings.add_curable({rank.description_file, "",
                          text("says the model is {}, but its tensors are {}", excerpt(described),
                               excerpt(folder.quant_type))});
  }
}

}  // namespace

void check_layer(const Folder& folder, const Rank& rank, const StoredTensor& weight,
                 Findings& findings) {
  if (weight.dtype != Dtype::int8) {
    if (weight.dtype == Dtype::float16) return;
    return findings.add(
        weight.fault(text("expected float16 for {}, found {}", kW16a16s, name(weight.dtype))));
  }
  // Other schemes with int8 weights, such as W8A16, have other tensors.
  const std::string label = dense_label(folder.label(rank, weight.name));
  if (!weight.is_compressed() && label != kW8a8s && label != kW8a8) return;

  const auto expect = [&](const char* end, std::initializer_list<Dtype> dtypes, bool per_row) {
    const StoredTensor* tensor = rank.find(layer_of(weight.name) + end);
    if (tensor == nullptr) {
      if (rank.all_read) findings.add({weight.file, layer_of(weight.name) + end, "is missing"});
      return;
    }
    if (per_row && weight.storage == Storage::broken) return;
    const Shape shape{per_row ? weight.shape[0] : 1};
    const bool is_per_column = !per_row && !folder.rules().traits.has_one_input_scale &&
                               (!weight.has_shape() || tensor->shape == Shape{weight.shape[1]});
    const bool has_type = std::count(dtypes.begin(), dtypes.end(), tensor->dtype) != 0;
    if (has_type && (tensor->shape == shape || is_per_column)) return;
    std::string types;
    for (const Dtype dtype : dtypes) {
      types += text("{}{}", types.empty() ? "" : " or ", name(dtype));
    }
    findings.add(tensor->fault(text("expected {} {}, found {}", types, to_string(shape),
                                    describe(tensor->dtype, tensor->shape))));
  };
  expect(".quant_bias", {Dtype::int32}, true);
  expect(".deq_scale", {Dtype::int64, Dtype::uint64, Dtype::float32}, true);
  expect(".input_scale", {Dtype::float16, Dtype::bfloat16, Dtype::float32}, false);
  expect(".input_offset", {Dtype::int8, Dtype::float16, Dtype::bfloat16, Dtype::float32}, false);
}

Examination check_headers(const Folder& folder) {
  Examination result{folder, folder.findings, {}};
  Findings& findings = result.findings;
  check_types(folder, findings);
  const Rank* first = nullptr;
  for (const Rank& rank : folder.ranks) {
    if (first == nullptr && rank.all_read) check_layer_count(folder, rank, findings);
    RankChecker(folder, rank, findings).check();
    if (first == nullptr && rank.all_read) {
      first = &rank;
    } else if (first != nullptr && !folder.model) {
      check_equal_ranks(folder.rules(), *first, rank, findings);
    }
  }
  folder.rules().check(folder, findings);
  result.wholes = wholes_of(folder, findings);
  return result;
}

}  // namespace linsparse::files::checkpoint
