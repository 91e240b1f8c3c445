#include "checkpoint/check_tensor.h"
#include "checkpoint/checks.h"
#include "checkpoint/layer_tensors.h"
#include "checkpoint/strings.h"
#include "linsparse/files/checkpoint.h"
#include "linsparse/printable.h"
#include "support/text.h"

namespace linsparse::files {

using namespace checkpoint;

namespace {

const Assembly& find_tensor(const Whole& whole, const std::string& name) {
  const Assembly* values = whole.find(name);
  if (values == nullptr) {
    fail(Status::invalid_param, "name: the model has no tensor \"{}\"", excerpt(name));
  }
  return *values;
}

}  // namespace

UnshardedModel Checkpoint::unsharded() const { return UnshardedModel(folder_); }

UnshardedModel::UnshardedModel(std::shared_ptr<const Folder> folder) : folder_(std::move(folder)) {
  Examination examination = check_headers(*folder_);
  examination.findings.throw_if_damaged();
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
  examination.findings.throw_if_damaged();
  for (const auto& [name, values] : examination.wholes[0].tensors) {
    if (ends_with(name, ".weight_offset")) check_weight_offset(values.origin(), {});
  }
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
  const LayerTensors tensors(*whole_, layer, share == 0);
  const Assembly& weight = *whole_->find(layer + ".weight");
  return tensors.prepare(
      weight.part({0, shares[share].first, weight.shape[0], shares[share].count}),
      runtime.value_or(folder_->rules().traits.runtime), options);
}

}  // namespace linsparse::files
