// Taking tensors and layers out of a checkpoint. Faults elsewhere in it do not matter here.
#include "linsparse/files/checkpoint.h"

#include "checkpoint/checks.h"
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

/// All that the operator takes of a layer, but its weight.
struct Operands {
  Tensor bias;  ///< Without elements if the layer adds none.
  Tensor deq_scale;
  Tensor input_scale;
  Tensor input_offset;

  Bias biases() const {
    return bias.size() == 0 ? Bias() : bias.values<std::int32_t>("quant_bias");
  }
  Span<const std::int64_t> words() const { return deq_scale.values<std::int64_t>("deq_scale"); }
  Quantization input(Runtime runtime) const {
    const auto scale = input_scale.values<Half>("input_scale");
    const auto offset = input_offset.values<std::int8_t>("input_offset");
    return {{scale.begin(), scale.end()}, {offset.begin(), offset.end()}, runtime};
  }
};

Operands read_operands(const Whole& whole, const std::string& layer, bool adds_bias) {
  if (!whole.is_int8(layer)) {
    fail_at({"", layer}, Status::invalid_tensor_ini_match,
            "the operator needs an int8 weight with a quant_bias, a deq_scale, an input_scale and "
            "an input_offset");
  }
  const auto read = [&](const char* end) { return read_tensor(*whole.find(layer + end), {}); };
  return {adds_bias ? read(".quant_bias") : Tensor(), read(".deq_scale"), read(".input_scale"),
          read(".input_offset")};
}

Operands read_operands(const Folder& folder, const Rank& rank, const StoredTensor& weight) {
  Findings findings;
  check_layer(folder, rank, weight, findings);
  throw_if_any(findings.faults());
  const std::string layer = layer_of(weight.name);
  return read_operands(as_stored(rank, layer + "."), layer,
                       folder.rules().adds_bias(weight.name, rank.number));
}

/// Returns `make()`, with the weight's place in what it throws.
template <class Make>
Layer prepare(const StoredTensor& weight, const Make& make) {
  try {
    Layer layer = make();
    weight.bytes.drop_pages();
    return layer;
  } catch (const Error& error) {
    throw error.in(weight.file, weight.name);
  }
}

const Assembly& find_tensor(const Whole& whole, const std::string& name) {
  const Assembly* values = whole.find(name);
  if (values == nullptr)
    fail(Status::invalid_param, "name: the model has no tensor \"{}\"", excerpt(name));
  return *values;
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
    if (const auto entry = tensors->find(name); entry != tensors->end())
      return entry->second.values();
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
  const Operands operands = read_operands(*folder_, found, weight);
  return prepare(weight, [&] {
    const Layer bare =
        weight.is_compressed()
            ? Layer(weight.compressed(), operands.biases(), operands.words(), options)
            : Layer::from_dense(weight.values().matrix<std::int8_t>("weight"), operands.biases(),
                                operands.words(), options);
    return bare.with_input(operands.input(folder_->rules().traits.runtime));
  });
}

Case Checkpoint::make_case(const std::string& layer, std::optional<int> rank, Index m,
                           std::uint64_t seed) const {
  const Rank& found = find_rank(*folder_, rank);
  const StoredTensor& weight = find_weight(*folder_, found, layer);
  const Operands operands = read_operands(*folder_, found, weight);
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
  copy(operands.biases(), result.bias);
  result.bias.resize(result.n);
  copy(operands.words(), result.deq_scale);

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

UnshardedModel Checkpoint::unsharded() const { return UnshardedModel(folder_); }

UnshardedModel::UnshardedModel(std::shared_ptr<const Folder> folder) : folder_(std::move(folder)) {
  Examination examination = check_headers(*folder_);
  throw_if_any(examination.findings.damage());
  if (!folder_->model) {
    fail_at({folder_->path}, Status::invalid_file, "cannot be seen as one model: {}",
            folder_->why_unmapped);
  }
  // Where small tensors contradict each other, there is no one model to give.
  constexpr Index kSmall = Index{1} << 18;
  std::vector<Repeat>& repeats = examination.wholes[0].repeats;
  const auto is_large = [](const Repeat& repeat) {
    return repeat.copy.all().cols > 1 || repeat.copy.size_in_bytes() > kSmall;
  };
  repeats.erase(std::remove_if(repeats.begin(), repeats.end(), is_large), repeats.end());
  check_repeats(examination, {});
  for (const auto& [name, values] : examination.wholes[0].tensors) {
    if (ends_with(name, ".weight_offset"))
      examination.findings.attempt(
          [&, offset = &values] { check_weight_offset(offset->origin(), {}); });
  }
  throw_if_any(examination.findings.damage());
  whole_ = std::make_shared<Whole>(std::move(examination.wholes[0]));
}

std::vector<std::string> UnshardedModel::names() const {
  std::vector<std::string> used;
  for (const auto& [name, values] : whole_->tensors) {
    if (!whole_->is_unused(name)) used.push_back(name);
  }
  return used;
}

Tensor UnshardedModel::tensor(const std::string& name, const Options& options) const {
  check_options(options);
  const Assembly& values = find_tensor(*whole_, name);
  return read_tensor(ends_with(name, ".input_offset") && values.dtype == Dtype::int8
                         ? values.as(Dtype::float16)
                         : values,
                     options);
}

bool UnshardedModel::is_quantized(const std::string& layer) const { return whole_->is_int8(layer); }

std::vector<UnshardedModel::Columns> UnshardedModel::column_shares(const std::string& layer) const {
  std::vector<Columns> shares;
  for (const Slice& slice : find_tensor(*whole_, layer + ".weight").slices) {
    if (slice.row == 0) shares.push_back({slice.col, slice.source.cols});
  }
  // A tied head's weight is the embedding's, which a runtime may split by columns.
  if (layer == kHead) return {{0, whole_->model->hidden_size}};
  return shares;
}

Layer UnshardedModel::layer(const std::string& layer, Index share, std::optional<Runtime> runtime,
                            const Options& options) const {
  check_options(options);
  const std::vector<Columns> shares = column_shares(layer);
  if (share < 0 || share >= static_cast<Index>(shares.size())) {
    fail(Status::invalid_param, "share: expected 0 to {}, found {}", shares.size() - 1, share);
  }
  const Operands operands = read_operands(*whole_, layer, share == 0);
  const Assembly& weight = *whole_->find(layer + ".weight");
  const Assembly part = weight.part({0, shares[share].first, weight.shape[0], shares[share].count});
  const Tensor dense(part.dtype, part.shape, read_band(part, options));
  return prepare(part.origin(), [&] {
    return Layer::from_dense(dense.matrix<std::int8_t>("weight"), operands.biases(),
                             operands.words(), options)
        .with_input(operands.input(runtime.value_or(folder_->rules().traits.runtime)));
  });
}

}  // namespace linsparse::files
