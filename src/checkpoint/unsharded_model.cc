// The public `UnshardedModel`.
#include "checkpoint/verify/checks.h"
#include "linsparse/files/checkpoint.h"
#include "support/printable.h"
#include "support/text.h"

namespace linsparse::files {

using namespace checkpoint;

namespace {

const LazyTensor& find_tensor(const Unsharded& model, const TensorName& name) {
  const LazyTensor* tensor = model.find(name);
  if (tensor == nullptr) {
    fail(Status::invalid_param, "name: the model has no tensor \"{}\"", excerpt(name.text()));
  }
  return *tensor;
}

}  // namespace

UnshardedModel::UnshardedModel(std::shared_ptr<const Folder> folder) : folder_(std::move(folder)) {
  Examination examination = check_headers(*folder_);
  Findings& findings = examination.findings;
  // If the runtime computes another model, then this one would be no reference for it.
  throw_if_any(findings.faults(Severity::miscomputed));
  if (!folder_->has_family_map()) {
    fail_at({folder_->path}, Status::invalid_file, "cannot be seen as one model: {}",
            folder_->why_no_family_map);
  }
  check_replicas(examination, {});
  for (const Rank& rank : folder_->ranks) {
    for (const auto& [name, tensor] : rank.tensors) {
      if (name.role == Role::weight_offset) check_stored_values(rank, tensor, findings, {});
    }
  }
  throw_if_any(findings.faults(Severity::miscomputed));
  model_ = std::make_shared<Unsharded>(std::move(examination.model));
}

std::vector<std::string> UnshardedModel::names() const {
  std::vector<std::string> used;
  for (const auto& [name, tensor] : model_->tensors) {
    if (model_->why_unused(name).empty()) used.push_back(name.text());
  }
  std::sort(used.begin(), used.end());
  return used;
}

Tensor UnshardedModel::tensor(const std::string& name, const Options& options) const {
  check_options(options);
  const TensorName parsed = TensorName::parse(name);
  const LazyTensor& tensor = find_tensor(*model_, parsed);
  const bool is_offset = parsed.role == Role::input_offset && tensor.dtype == Dtype::int8;
  return read_tensor(is_offset ? tensor.as(Dtype::float16) : tensor, options);
}

bool UnshardedModel::is_quantized(const std::string& layer) const {
  return model_->int8_layer(layer).has_value();
}

std::vector<UnshardedModel::Columns> UnshardedModel::column_shares(const std::string& layer) const {
  const LazyTensor& weight = find_tensor(*model_, {layer, Role::weight});
  // A tied head's weight is the embedding's, which MindIE may split along the hidden size.
  if (layer == kHead) return {{0, weight.shape[1]}};
  std::vector<Columns> shards;
  for (const Piece& piece : weight.pieces) {
    if (piece.row == 0) shards.push_back({piece.col, piece.source.cols});
  }
  return shards;
}

Layer UnshardedModel::layer(const std::string& layer, Index share, std::optional<Runtime> runtime,
                            const Options& options) const {
  check_options(options);
  const std::vector<Columns> shards = column_shares(layer);
  if (share < 0 || share >= static_cast<Index>(shards.size())) {
    fail(Status::invalid_param, "share: expected 0 to {}, found {}", shards.size() - 1, share);
  }
  std::optional<Int8Layer> tensors = model_->int8_layer(layer);
  if (!tensors) fail_not_int8(layer);
  LazyTensor& weight = tensors->weight;
  weight = weight.crop({0, shards[share].first, weight.shape[0], shards[share].count});
  return tensors->prepare(share == 0, runtime.value_or(runtime_of(folder_->layout)), options);
}

}  // namespace linsparse::files
