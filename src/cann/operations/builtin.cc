#include "cann/operations/builtin.h"

#include "cann/operations/lifetimes.h"

namespace linsparse::cann {
namespace {

std::vector<Index> byte_counts(const vendor::SVector<vendor::Tensor>& tensors) {
  std::vector<Index> counts;
  counts.reserve(tensors.size());
  for (const vendor::Tensor& tensor : tensors) counts.push_back(bytes_of(tensor.desc));
  return counts;
}

/// Checks Execute's inputs or outputs against their sizes at Setup, and appends them to `operands`.
void add_operands(const vendor::SVector<vendor::Tensor>& tensors, const Builtin::Names& names,
                  const std::vector<Index>& sizes, Access access, std::vector<Operand>& operands) {
  if (tensors.size() != names.size()) {
    mistake(text("expected {} {}, as at Setup, found {}", names.size(),
                 access == Access::read ? "inputs" : "outputs", tensors.size()));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const vendor::Tensor& tensor = tensors[i];
    if (tensor.dataSize != static_cast<std::uint64_t>(sizes[i])) {
      mistake(
          text("{} has a dataSize of {}, but its description at Setup has exactly {} bytes. "
               "Set dataSize with Utils::GetTensorSize, and call Setup again for a new shape",
               names[i], tensor.dataSize, sizes[i]));
    }
    if (sizes[i] > 0 && tensor.deviceData == nullptr && tensor.hostData == nullptr) {
      mistake(text("{} needs {} bytes, but its deviceData is null. Allocate it with aclrtMalloc",
                   names[i], sizes[i]));
    }
    operands.push_back({names[i], tensor.deviceData, {0, sizes[i]}, access});
  }
}

}  // namespace

Builtin::Builtin(std::string name, Names inputs, Names outputs)
    : name_(std::move(name)),
      input_names_(std::move(inputs)),
      output_names_(std::move(outputs)),
      execute_call_(name_ + "::Execute") {
  mark_as_builtin(this, this);
}

vendor::Status Builtin::InferShape(const vendor::SVector<vendor::TensorDesc>& inputs,
                                   vendor::SVector<vendor::TensorDesc>& outputs) const {
  return guarded(Interface::atb, name_ + "::InferShape", [&] {
    outputs = to_svector(infer({inputs.begin(), inputs.end()}));
  });
}

vendor::Status Builtin::Setup(const vendor::VariantPack& pack, std::uint64_t& workspace_size,
                              vendor::Context* context) {
  workspace_size = 0;
  return guarded(Interface::atb, name_ + "::Setup", [&] { workspace_size = setup(pack, context); });
}

vendor::Status Builtin::Execute(const vendor::VariantPack& pack, std::uint8_t* workspace,
                                std::uint64_t workspace_size, vendor::Context* context) {
  return guarded(Interface::atb, execute_call_, [&] {
    execute({execute_call_, pack, workspace, workspace_size, context});
  });
}

void Builtin::check_inputs(const Descs& inputs) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_empty(inputs[i]) || !may_be_empty(i)) check_rank_and_size(input_names_[i], inputs[i]);
  }
}

Descs Builtin::infer(const Descs& inputs) const {
  atb::check_count("inputs", inputs.size(), input_names_.size());
  check_inputs(inputs);
  return infer_outputs(inputs);
}

Index Builtin::setup(const vendor::VariantPack& pack, vendor::Context* context) {
  prepared_.reset();
  const std::uint64_t id = context_id(context);
  atb::check_count("inputs", pack.inTensors.size(), input_names_.size());
  atb::check_count("outputs", pack.outTensors.size(), output_names_.size());
  check_inputs(descs_of(pack.inTensors));
  for (std::size_t i = 0; i < output_names_.size(); ++i) {
    check_rank_and_size(output_names_[i], pack.outTensors[i].desc);
  }
  const Index workspace_size = prepare(pack, context);
  prepared_ = {id, byte_counts(pack.inTensors), byte_counts(pack.outTensors), workspace_size};
  return workspace_size;
}

void Builtin::execute(const Execution& execution) const {
  const std::uint64_t id = context_id(execution.context);
  if (!prepared_) mistake("there was no Setup, or the latest one failed. Call Setup first");
  if (execution.context->GetExecuteStream() == nullptr) {
    mistake("the context has no stream. Call SetExecuteStream first");
  }
  if (id != prepared_->context) {
    mistake("the context is not the one that Setup got. Pass the same one, or call Setup again");
  }
  const Index needed = prepared_->workspace_size;
  if (execution.workspace_size < static_cast<std::uint64_t>(needed)) {
    mistake(
        text("workspaceSize is {}, but the workspace needs {} bytes. Allocate and pass the "
             "size that Setup returned",
             execution.workspace_size, needed));
  }
  if (needed > 0 && execution.workspace == nullptr) {
    mistake(text("the workspace is null. Allocate {} bytes for it with aclrtMalloc", needed));
  }
  std::vector<Operand> operands;
  operands.reserve(input_names_.size() + output_names_.size() + 1);
  const vendor::VariantPack& pack = execution.pack;
  add_operands(pack.inTensors, input_names_, prepared_->input_bytes, Access::read, operands);
  add_operands(pack.outTensors, output_names_, prepared_->output_bytes, Access::write, operands);
  operands.push_back({"workspace", execution.workspace, {0, needed}, Access::scratch});
  queue(execution, std::move(operands));
}

Index SingleKernel::prepare(const vendor::VariantPack& pack, vendor::Context* /*context*/) {
  plan_ = plan(descs_of(pack.inTensors), pack.outTensors[0].desc);
  return plan_.workspace_size;
}

void SingleKernel::queue(const Execution& execution, std::vector<Operand> operands) const {
  if (plan_.padded_weight_size > 0) operands.at(1).extent.length = plan_.padded_weight_size;
  launch(execution.context->GetExecuteStream(), std::string(execution.call), operands,
         plan_.kernel);
}

}  // namespace linsparse::cann
