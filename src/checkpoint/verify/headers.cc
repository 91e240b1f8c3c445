#include "checkpoint/verify/checks.h"
#include "checkpoint/verify/runtimes.h"
#include "checkpoint/verify/side_files.h"
#include "support/parallel.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {
namespace {

/// Finds what belongs to a quantised layer, beside a weight that is missing or is none.
void check_orphans(const Rank& rank, Findings& findings) {
  for (const auto& [name, tensor] : rank.tensors) {
    const bool is_scale = name.role == Role::deq_scale || name.role == Role::quant_bias;
    if (!is_scale && name.role != Role::info) continue;
    const TensorName weight_name = name.with(Role::weight);
    const StoredTensor* weight = rank.find(weight_name);
    if (is_scale && weight == nullptr) {
      findings.damage(Code::missing_tensor, {rank.location, weight_name.text()}, "is missing");
    } else if (is_scale && (!weight->is_layer || weight->dtype != Dtype::int8)) {
      findings.damage(Code::wrong_shape, weight->place(),
                      text("expected int8 [n, k] beside {}, found {}", name.text(),
                           type_and_shape(weight->dtype, weight->shape)));
    } else if (!is_scale && weight != nullptr && is_sparse(rank.label(weight_name))) {
      findings.damage(Code::unexpected_tensor, tensor.place(), "belongs to no compressed weight");
    }
  }
}

void check_compressed_size(Layout layout, const StoredTensor& weight, Findings& findings) {
  if (!weight.decodes()) return;
  const std::string why = why_too_long(layout, weight.dtype, weight.shape, weight.bytes.size());
  if (!why.empty()) findings.add(Severity::unloadable, Code::runtime_tensor, weight.place(), why);
}

}  // namespace

void check_options(const Options& options) {
  selected_kernels(options);
  thread_count(options.threads, 1, 0);
}

void check_layer(Layout layout, const Rank& rank, const StoredTensor& weight, Findings& findings) {
  if (weight.dtype == Dtype::float16) return;
  if (weight.dtype != Dtype::int8) {
    return findings.damage(Code::wrong_shape, weight.place(),
                           text("expected float16 for W16A16S, found {}", name(weight.dtype)));
  }
  const auto expect = [&](Role role, bool is_per_row, std::initializer_list<Dtype> dtypes) {
    const StoredTensor* tensor = rank.find(weight.name.with(role));
    if (tensor == nullptr && rank.all_read) {
      findings.damage(Code::missing_tensor, {weight.file, weight.name.with(role).text()},
                      "is missing");
    }
    if (tensor == nullptr || (is_per_row && weight.storage == Storage::broken)) return;
    const Shape shape{is_per_row ? weight.shape[0] : 1};
    const bool is_per_column = !is_per_row && layout == Layout::vllm_mindspore &&
                               (!weight.has_shape() || tensor->shape == Shape{weight.shape[1]});
    const bool has_type = std::count(dtypes.begin(), dtypes.end(), tensor->dtype) != 0;
    if (has_type && (tensor->shape == shape || is_per_column)) return;
    std::vector<std::string> types;
    for (const Dtype dtype : dtypes) types.push_back(type_and_shape(dtype, shape));
    findings.damage(
        Code::wrong_shape, tensor->place(),
        text("expected {}, found {}", one_of(types), type_and_shape(tensor->dtype, tensor->shape)));
  };
  expect(Role::quant_bias, true, {Dtype::int32});
  expect(Role::deq_scale, true, {Dtype::int64, Dtype::uint64, Dtype::float32});
  expect(Role::input_scale, false, {Dtype::float16, Dtype::bfloat16, Dtype::float32});
  expect(Role::input_offset, false, {Dtype::int8, Dtype::float16, Dtype::bfloat16, Dtype::float32});
}

Examination check_headers(const Folder& folder) {
  Findings findings = folder.findings;
  for (const Rank& rank : folder.ranks) {
    for (const TensorName& layer : rank.layers) {
      check_layer(folder.layout, rank, rank.tensors.at(layer), findings);
      check_compressed_size(folder.layout, rank.tensors.at(layer), findings);
    }
    if (rank.all_read && !folder.foreign) check_orphans(rank, findings);
    check_labels(folder, rank, findings);
  }
  if (folder.architecture.is_known()) check_config(folder.architecture, findings);
  check_side_files(folder, findings);
  Unsharded model = unshard(folder, findings);
  Examination examination{folder, std::move(findings), std::move(model)};
  check_runtime(examination);
  return examination;
}

}  // namespace linsparse::files::checkpoint
