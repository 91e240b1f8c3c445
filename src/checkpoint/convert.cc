#include "checkpoint/convert.h"

#include <algorithm>
#include <cctype>

#include "checkpoint/checks.h"
#include "checkpoint/other_files.h"
#include "checkpoint/sharding.h"
#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

std::string lower_case(std::string word) {
  for (char& letter : word) letter = std::tolower(static_cast<unsigned char>(letter));
  return word;
}

[[noreturn]] void fail_source(const Checkpoint& source, std::string_view expected,
                              std::string_view advice = "") {
  fail(Status::invalid_file, "{}: expected {}, found {} in the {} layout{}",
       printable(source.folder.string()), expected, excerpt(source.quant_type), name(source.layout),
       advice);
}

Metadata merged_metadata(const Rank& rank) {
  Metadata merged;
  for (const auto& [file, metadata] : rank.files) merged.insert(metadata.begin(), metadata.end());
  return merged;
}

/// Adds the source's other files to the plan, and writes it.
Conversion finish(Plan plan, const Checkpoint& source, const Path& target, const Options& options,
                  const Progress& progress) {
  std::set<std::string> converted;
  if (plan.texts.count(std::string(kConfigName)) != 0) converted.emplace(kConfigName);
  for (const Rank& rank : source.ranks) {
    converted.insert(rank.description_file);
    for (const auto& [file, metadata] : rank.files) converted.insert(file);
  }
  OtherFiles others = find_other_files(source.folder, converted, target);
  plan.copies = std::move(others.copied);
  return {write_plan(plan, source.folder, target, options, progress), {}, others.left_out};
}

/// A file's name for the dense checkpoint, as in `…_w8a8s.safetensors` for `…_w8a8sc.safetensors`.
std::string dense_file_name(const Checkpoint& source, const std::string& file) {
  const std::string renamed = replaced(file, "_" + lower_case(source.quant_type),
                                       "_" + lower_case(dense_label(source.quant_type)));
  std::error_code ignored;
  return std::filesystem::exists(source.folder / renamed, ignored) ? file : renamed;
}

/// vLLM builds each layer from its label, so a label that the layout cannot honour is refused.
void check_labels_for_vllm(const Rank& rank, Faults& faults) {
  for (const auto& [name, tensor] : rank.tensors) {
    if (!ends_with(name, ".weight") || tensor.shape.size() != 2) continue;
    const bool is_int8 = tensor.dtype == Dtype::int8;
    const std::string label = dense_label(rank.label(name));
    if (is_int8 ? label == kW8a8s : label == kFloat || (label.empty() && name == "lm_head.weight"))
      continue;
    faults.add(tensor.fault(
        text("expected int8 labelled {} or a float labelled {}, found {} labelled \"{}\"", kW8a8s,
             kFloat, files::name(tensor.dtype), excerpt(label))));
  }
}

}  // namespace

Conversion decompress_checkpoint(const Checkpoint& source, const Path& target,
                                 const Options& options, const Progress& progress) {
  source.unreadable.throw_if_any();
  if (!is_compressed(source.quant_type)) fail_source(source, "W8A8SC or W16A16SC");
  check_structure(source).throw_if_any();

  Plan plan;
  for (const Rank& rank : source.ranks) {
    std::map<std::string, OutputWeights*> outputs;
    for (const auto& [file, metadata] : rank.files) {
      outputs[file] = &plan.weights[dense_file_name(source, file)];
      outputs[file]->metadata = metadata;
    }
    for (const auto& [name, tensor] : rank.tensors) {
      outputs[tensor.file]->tensors.push_back({name, whole(tensor)});
    }
  }
  for (const auto& [file, description] : source.descriptions) {
    plan.texts[dense_file_name(source, file)] = description.decompressed().to_json();
  }
  return finish(std::move(plan), source, target, options, progress);
}

Conversion compress_for_modelslim(const Checkpoint& source, const Path& target,
                                  const Options& options, const Progress& progress) {
  source.unreadable.throw_if_any();
  if (source.is_sharded() || (source.quant_type != kW8a8s && source.quant_type != kW16a16s)) {
    fail_source(
        source, "an unsharded W8A8S or W16A16S checkpoint",
        source.layout == Layout::vllm_ascend ? "; to reshard it, give --layout vllm --tp N" : "");
  }
  check_structure(source).throw_if_any();
  const Rank& rank = source.ranks.front();

  std::vector<std::string> layers;
  std::set<std::string> compressed;
  for (const std::string& layer : rank.layers) {
    if (!is_compressed(compressed_label(rank.label(layer + ".weight")))) continue;
    layers.push_back(layer);
    compressed.insert(layer + ".weight");
  }
  if (layers.empty()) fail_source(source, "a layer to compress", ", with no such layer");

  const std::string type = compressed_label(source.quant_type);
  Plan plan;
  OutputWeights& weights =
      plan.weights[text("quant_model_weight_{}.safetensors", lower_case(type))];
  weights.metadata = merged_metadata(rank);
  for (const auto& [name, tensor] : rank.tensors) {
    weights.tensors.push_back({name, whole(tensor), compressed.count(name) != 0});
  }
  const Description& description = rank.description.value();
  const std::string file = description.has_version()
                               ? std::string(kDescriptionName)
                               : text("quant_model_description_{}.json", lower_case(type));
  plan.texts[file] = description.compressed(layers, type).to_json();
  return finish(std::move(plan), source, target, options, progress);
}

Conversion compress_for_vllm(const Checkpoint& source, const Path& target, int tp,
                             const Options& options, const Progress& progress) {
  source.unreadable.throw_if_any();
  if (dense_label(source.quant_type) != kW8a8s ||
      (source.is_sharded() && source.layout != Layout::vllm_ascend)) {
    fail_source(source, "W8A8S or W8A8SC, unsharded or in the vllm-ascend layout");
  }
  if (!source.config) {
    fail(Status::invalid_file, "{}: is missing, and the vllm-ascend layout needs it",
         printable((source.folder / kConfigName).string()));
  }
  if (!is_known_architecture(*source.config)) {
    fail(Status::invalid_file, "{}: expected the architecture Llama, Qwen2 or Qwen3, found \"{}\"",
         kConfigName, excerpt(source.config->architecture));
  }
  check_shardable(*source.config, tp);
  check_shardable(*source.config, source.tp);
  Faults faults = check_structure(source);
  faults.throw_if_any();
  const Rank& first = source.ranks.front();
  if (first.layers.empty()) fail_source(source, "a layer to compress", ", with no such layer");
  const WholeModel model = locate_model(source, options, faults);
  check_labels_for_vllm(first, faults);
  faults.throw_if_any();

  Plan plan;
  for (int rank = 0; rank < tp; ++rank) {
    OutputWeights& weights = plan.weights[rank_location(Layout::vllm_ascend, rank, tp)];
    weights.metadata = merged_metadata(first);
    for (const LocatedSlot& located : model.slots) {
      weights.tensors.push_back(
          {located.slot.name, located.cut(rank, tp), located.slot.is_quantised_weight()});
    }
  }
  plan.texts[std::string(kDescriptionName)] = first.description.value().for_vllm().to_json();
  plan.texts[std::string(kConfigName)] = source.config->vllm_json;
  Conversion conversion = finish(std::move(plan), source, target, options, progress);
  conversion.dropped_tensors = model.dropped;
  return conversion;
}

}  // namespace linsparse::files::checkpoint
