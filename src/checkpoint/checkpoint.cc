// Taking tensors and layers out of a checkpoint. Faults elsewhere in it do not matter here.
#include "linsparse/files/checkpoint.h"

#include "checkpoint/checks.h"
#include "checkpoint/layer_tensors.h"
#include "checkpoint/layers.h"
#include "checkpoint/strings.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace checkpoint {
namespace {

const Rank& find_rank(const Folder& folder, std::optional<int> number) {
  if (!number && folder.tp > 1) {
    fail(Status::invalid_param,
         "rank: expected 0 to {}, as each holds a share of a layer, found none", folder.tp - 1);
  }
  for (const Rank& rank : folder.ranks) {
    if (rank.number == number.value_or(0)) return rank;
  }
  fail(Status::invalid_param, "rank: this checkpoint for {} has no rank {}", folder.tp,
       number.value_or(0));
}

/// A name that two files hold has no meaning.
void check_unique(const Folder& folder, const std::string& layer) {
  for (const Fault& fault : folder.unreadable) {
    if (!fault.tensor.empty() && layer_of(fault.tensor) == layer) throw_if_any({fault});
  }
}

/// Throws unless the layer is in `rank.layers` and its shape is known.
const StoredTensor& find_weight(const Folder& folder, const Rank& rank, const std::string& layer) {
  const StoredTensor* weight = rank.find(layer + ".weight");
  if (weight == nullptr || !weight->is_layer) {
    fail(Status::invalid_param, "name: expected a quantised layer{}, found \"{}\"",
         rank.layers.empty() ? ", of which there is none" : " such as " + excerpt(rank.layers[0]),
         excerpt(layer));
  }
  check_unique(folder, layer);
  if (weight->has_shape()) return *weight;
  std::vector<Fault> causes;
  for (const Fault& fault : folder.findings.faults()) {
    if (fault.file == weight->file && layer_of(fault.tensor) == layer) causes.push_back(fault);
  }
  throw_if_any(causes);
  fail_at({weight->file, weight->name}, Status::invalid_file, "its shape is unknown");
}

LayerTensors layer_tensors(const Folder& folder, const Rank& rank, const StoredTensor& weight) {
  Findings findings;
  check_layer(folder, rank, weight, findings);
  throw_if_any(findings.faults());
  const std::string layer = layer_of(weight.name);
  return {as_stored(rank, layer + "."), layer, folder.rules().adds_bias(weight.name, rank.number)};
}

}  // namespace
}  // namespace checkpoint

using namespace checkpoint;

Checkpoint::Checkpoint(std::shared_ptr<const Folder> folder) : folder_(std::move(folder)) {}
Checkpoint::Checkpoint(const Path& folder) : Checkpoint(open_folder(folder)) { check_readable(); }
Checkpoint Checkpoint::open_damaged(const Path& folder) { return Checkpoint(open_folder(folder)); }
void Checkpoint::check_readable() const { throw_if_any(folder_->unreadable); }

const Path& Checkpoint::folder() const { return folder_->path; }
const std::string& Checkpoint::quant_type() const { return folder_->quant_type; }
Layout Checkpoint::layout() const { return folder_->layout; }
int Checkpoint::tp() const { return folder_->tp; }
std::string Checkpoint::config() const { return folder_->config.value_or(Config()).to_json(); }

std::vector<std::string> Checkpoint::tensor_names(std::optional<int> rank) const {
  const Rank& found = find_rank(*folder_, rank);
  std::set<std::string> names;
  for (const auto* tensors : {&found.tensors, &found.folded}) {
    for (const auto& [name, tensor] : *tensors) names.insert(name);
  }
  return {names.begin(), names.end()};
}

Tensor Checkpoint::tensor(const std::string& name, std::optional<int> rank) const {
  const Rank& found = find_rank(*folder_, rank);
  check_unique(*folder_, layer_of(name));
  for (const auto* tensors : {&found.folded, &found.tensors}) {
    if (const auto entry = tensors->find(name); entry != tensors->end()) {
      return entry->second.values();
    }
  }
  fail(Status::invalid_param, "name: the checkpoint has no tensor \"{}\"", excerpt(name));
}

std::vector<LayerInfo> Checkpoint::layers(std::optional<int> rank) const {
  if (rank) return summarise_layers(find_rank(*folder_, rank));
  std::vector<LayerInfo> all;
  for (const Rank& each : folder_->ranks) {
    for (LayerInfo& layer : summarise_layers(each)) all.push_back(std::move(layer));
  }
  return all;
}

Tensor Checkpoint::dense(const std::string& layer, std::optional<int> rank,
                         const Options& options) const {
  check_options(options);
  return read_tensor(whole(find_weight(*folder_, find_rank(*folder_, rank), layer)), options);
}

Layer Checkpoint::layer(const std::string& layer, std::optional<int> rank,
                        const Options& options) const {
  check_options(options);
  const Rank& found = find_rank(*folder_, rank);
  const StoredTensor& weight = find_weight(*folder_, found, layer);
  return layer_tensors(*folder_, found, weight)
      .prepare(whole(weight), folder_->rules().traits.runtime, options);
}

Case Checkpoint::make_case(const std::string& layer, std::optional<int> rank, Index m,
                           std::uint64_t seed) const {
  const Rank& found = find_rank(*folder_, rank);
  const StoredTensor& weight = find_weight(*folder_, found, layer);
  LayerTensors tensors = layer_tensors(*folder_, found, weight);
  const auto copy = [](const auto& values, auto& to) { to.assign(values.begin(), values.end()); };
  Case result;
  result.name = layer;
  result.covers = text("a layer of a checkpoint, on rank {} of {}", found.number, tp());
  result.m = m;
  result.n = weight.shape[0];
  result.k = weight.shape[1];
  result.x_shape = {m, result.k};
  output_shape(result.x_shape, result.n);
  result.x.resize(m * result.k);
  fill_random({result.x.data(), m, result.k}, Distribution::uniform, seed);
  const Tensor values = read_tensor(whole(weight), {});
  copy(values.values<std::int8_t>("weight"), result.dense);
  result.bias = std::move(tensors.bias);
  result.deq_scale = std::move(tensors.deq_scale);

  const Compressed ours = linsparse::compress(result.dense_view());
  const CompressedView stored = weight.is_compressed() ? weight.compressed() : ours;
  copy(stored.weight, result.weight);
  copy(stored.index, result.index);
  result.encoder_exact = result.weight == ours.weight && result.index == ours.index;
  return result;
}

Verification Checkpoint::verify(const Options& options, const Progress& progress) const {
  check_options(options);
  return checkpoint::verify(*folder_, nullptr, options, progress);
}

Verification Checkpoint::verify_against(const Checkpoint& other, const Options& options,
                                        const Progress& progress) const {
  check_options(options);
  return checkpoint::verify(*folder_, other.folder_.get(), options, progress);
}

}  // namespace linsparse::files
