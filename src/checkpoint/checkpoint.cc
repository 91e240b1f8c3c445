// The public `Checkpoint`. Taking a tensor or a layer out of it ignores faults elsewhere.
#include "linsparse/files/checkpoint.h"

#include "checkpoint/convert/convert.h"
#include "checkpoint/open/layers.h"
#include "checkpoint/report/inspect.h"
#include "checkpoint/verify/verify.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files {
namespace checkpoint {
namespace {

const Rank& find_rank(const Folder& folder, std::optional<int> number) {
  if (!number && folder.tp > 1) {
    fail(Status::invalid_param,
         "rank: expected 0 to {}, as each holds a shard of a layer, found none", folder.tp - 1);
  }
  for (const Rank& rank : folder.ranks) {
    if (rank.number == number.value_or(0)) return rank;
  }
  fail(Status::invalid_param, "rank: this checkpoint for {} has no rank {}", folder.tp,
       number.value_or(0));
}

std::vector<Diagnostic> about_module(const std::vector<Diagnostic>& faults,
                                     const std::string& module) {
  std::vector<Diagnostic> found;
  std::copy_if(faults.begin(), faults.end(), std::back_inserter(found), [&](const auto& fault) {
    return !fault.tensor.empty() && TensorName::parse(fault.tensor).module == module;
  });
  return found;
}

/// Throws unless it is one of the rank's layers, and its shape is known.
const StoredTensor& find_weight(const Folder& folder, const Rank& rank, const std::string& layer) {
  const StoredTensor* weight = rank.find({layer, Role::weight});
  if (weight == nullptr || !weight->is_layer) {
    fail(Status::invalid_param, "name: expected a quantised layer{}, found \"{}\"",
         rank.layers.empty() ? ", of which there is none"
                             : " such as " + excerpt(rank.layers[0].module),
         excerpt(layer));
  }
  throw_if_any(about_module(folder.unreadable(), layer));
  if (weight->has_shape()) return *weight;
  throw_if_any(about_module(folder.findings.faults(), layer));
  fail_at(weight->place(), Status::invalid_file, "its shape is unknown");
}

Int8Layer find_int8_layer(const Folder& folder, const Rank& rank, const std::string& layer) {
  Findings findings;
  check_layer(folder.layout, rank, find_weight(folder, rank, layer), findings);
  throw_if_any(findings.faults());
  const std::optional<Int8Layer> found = Int8Layer::from([&](Role role) {
    const StoredTensor* tensor = rank.find({layer, role});
    if (tensor == nullptr) return std::optional<LazyTensor>();
    return std::optional(role == Role::weight ? lazy(*tensor)
                                              : lazy(*tensor).as(runtime_dtype(role)));
  });
  if (!found) fail_not_int8(layer);
  return *found;
}

/// Of a row-parallel layer's ranks, only the first adds the bias. MindIE stores zeros in the
/// others.
bool adds_bias(const Folder& folder, const Rank& rank, const std::string& layer) {
  if (rank.number == 0 || folder.layout == Layout::mindie) return true;
  for (const Slot& slot : family_slots(folder.sharding(), rank.number)) {
    if (slot.name.module == layer) return slot.module->parallel != Parallel::row;
  }
  fail_at({"", layer}, Status::invalid_file,
          "whether rank {} adds its bias is not known without the model's family", rank.number);
}

}  // namespace
}  // namespace checkpoint

using namespace checkpoint;

Checkpoint::Checkpoint(std::shared_ptr<const Folder> folder) : folder_(std::move(folder)) {}
Checkpoint::Checkpoint(const Path& folder) : Checkpoint(open_damaged(folder)) { check_readable(); }
Checkpoint Checkpoint::open_damaged(const Path& folder) {
  return Checkpoint(std::make_shared<const Folder>(open_folder(folder)));
}
void Checkpoint::check_readable() const { throw_if_any(folder_->unreadable()); }

const Path& Checkpoint::folder() const { return folder_->path; }
std::string Checkpoint::quant_type() const { return folder_->type_name(); }
Layout Checkpoint::layout() const { return folder_->layout; }
int Checkpoint::tp() const { return folder_->tp; }
std::string Checkpoint::config() const { return folder_->config ? folder_->config.text() : "{}"; }

std::vector<std::string> Checkpoint::tensor_names(std::optional<int> rank) const {
  const Rank& found = find_rank(*folder_, rank);
  std::set<std::string> names;
  for (const auto* tensors : {&found.tensors, &found.compressed_parts}) {
    for (const auto& [name, tensor] : *tensors) names.insert(name.text());
  }
  return {names.begin(), names.end()};
}

Tensor Checkpoint::tensor(const std::string& name, std::optional<int> rank) const {
  const Rank& found = find_rank(*folder_, rank);
  const TensorName parsed = TensorName::parse(name);
  throw_if_any(about_module(folder_->unreadable(), parsed.module));
  for (const auto* tensors : {&found.compressed_parts, &found.tensors}) {
    const auto entry = tensors->find(parsed);
    if (entry != tensors->end()) return entry->second.values();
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
  return read_tensor(lazy(find_weight(*folder_, find_rank(*folder_, rank), layer)), options);
}

Layer Checkpoint::layer(const std::string& layer, std::optional<int> rank,
                        const Options& options) const {
  check_options(options);
  const Rank& found = find_rank(*folder_, rank);
  const Int8Layer tensors = find_int8_layer(*folder_, found, layer);
  return tensors.prepare(adds_bias(*folder_, found, layer), runtime_of(folder_->layout), options);
}

Case Checkpoint::make_case(const std::string& layer, std::optional<int> rank, Index m,
                           std::uint64_t seed) const {
  const Rank& found = find_rank(*folder_, rank);
  const Int8Layer tensors = find_int8_layer(*folder_, found, layer);
  const StoredTensor& weight = tensors.weight.origin();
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
  const Tensor values = read_tensor(tensors.weight, {});
  copy(values.values<std::int8_t>("weight"), result.dense);
  result.bias = tensors.read_bias(adds_bias(*folder_, found, layer));
  result.deq_scale = tensors.read_deq_scale();

  const Compressed ours = linsparse::compress(result.dense_view());
  const CompressedView stored = weight.is_compressed() ? weight.compressed() : ours;
  copy(stored.weight, result.weight);
  copy(stored.index, result.index);
  result.encoder_exact = result.weight == ours.weight && result.index == ours.index;
  return result;
}

UnshardedModel Checkpoint::unsharded() const { return UnshardedModel(folder_); }

Inspection Checkpoint::inspect() const { return checkpoint::inspect(*folder_); }

Verification Checkpoint::verify(const Options& options, const Progress& progress) const {
  return checkpoint::verify(*folder_, nullptr, options, progress);
}

Verification Checkpoint::verify_against(const Checkpoint& other, const Options& options,
                                        const Progress& progress) const {
  return checkpoint::verify(*folder_, other.folder_.get(), options, progress);
}

Conversion Checkpoint::compress(const Path& target, std::optional<Layout> layout,
                                std::optional<int> tp, const Options& options,
                                const Progress& progress) const {
  return checkpoint::compress(*folder_, target, layout, tp, options, progress);
}

Conversion Checkpoint::decompress(const Path& target, std::optional<Layout> layout,
                                  const Options& options, const Progress& progress) const {
  return checkpoint::decompress(*folder_, target, layout, options, progress);
}

}  // namespace linsparse::files
