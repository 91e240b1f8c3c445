#include "cann/operations/graph_node.h"

#include "cann/operations/lifetimes.h"
#include "support/printable.h"

namespace linsparse::cann {
namespace {

/// An operation's own status is passed on.
void check_status(std::string_view function, vendor::Status status) {
  if (status != vendor::NO_ERROR) throw Failure(status, text("{} returned {}", function, status));
}

vendor::TensorDesc reshaped(std::size_t input, const vendor::TensorDesc& from,
                            const vendor::ReshapeFunc& reshape) {
  vendor::TensorDesc to{from.dtype, from.format, {}};
  reshape(from.shape, to.shape);
  if (elements_of(to) == elements_of(from)) return to;
  fail(Status::invalid_tensor_dim,
       "the reshape function of input {} turns {} ({} bytes) into {}. It must keep the number of "
       "elements, and set dimNum",
       input, to_string(shape_of(from)), bytes_of(from), to_string(shape_of(to)));
}

}  // namespace

GraphNode::GraphNode(const vendor::Node& node, std::size_t number, const vendor::Operation* graph)
    : node_(node),
      graph_(graph),
      builtin_(as_builtin(node.operation)),
      name_(text("node {} ({})", number, excerpt(node.operation->GetName()))) {}

template <class Body>
auto GraphNode::named(const Body& body) const {
  try {
    if (!is_owned_by(node_.operation, graph_)) {
      mistake("its operation was deleted. The graph owns it, so destroy only the graph");
    }
    return body();
  } catch (...) {
    const Failure failure = current_failure(Interface::atb);
    throw Failure(failure.status(), text("{}: {}", name_, failure.what()));
  }
}

bool GraphNode::may_be_empty(std::size_t input) const {
  return builtin_ != nullptr && named([&] { return builtin_->may_be_empty(input); });
}

Descs GraphNode::inputs_among(const Descs& tensors) const {
  return named([&] {
    const vendor::SVector<vendor::ReshapeFunc>& reshapes = node_.inTensorReshapeFuncs;
    Descs inputs;
    for (std::size_t i = 0; i < input_ids().size(); ++i) {
      const vendor::TensorDesc& desc = tensors.at(input_ids()[i]);
      inputs.push_back(i < reshapes.size() && reshapes[i] ? reshaped(i, desc, reshapes[i]) : desc);
    }
    return inputs;
  });
}

Descs GraphNode::infer(const Descs& inputs) const {
  return named([&] {
    if (builtin_ != nullptr) return builtin_->infer(inputs);
    vendor::SVector<vendor::TensorDesc> outputs(output_ids().size(), {});
    check_status("InferShape", node_.operation->InferShape(to_svector(inputs), outputs));
    atb::check_count("the outputs of InferShape", outputs.size(), output_ids().size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      check_rank_and_size(text("output {} of InferShape", i), outputs[i]);
    }
    return Descs(outputs.begin(), outputs.end());
  });
}

Index GraphNode::setup(const vendor::VariantPack& pack, vendor::Context* context) {
  return named([&] {
    if (builtin_ != nullptr) return builtin_->setup(pack, context);
    std::uint64_t workspace_size = 0;
    check_status("Setup", node_.operation->Setup(pack, workspace_size, context));
    if (workspace_size > std::uint64_t{kMaxElements}) {
      throw Failure(vendor::ERROR_OUT_OF_DEVICE_MEMORY,
                    text("Setup asks for a workspace of {} bytes", workspace_size));
    }
    return static_cast<Index>(workspace_size);
  });
}

void GraphNode::execute(const Execution& execution) const {
  named([&] {
    if (builtin_ != nullptr) return builtin_->execute(execution);
    check_status("Execute", node_.operation->Execute(execution.pack, execution.workspace,
                                                     execution.workspace_size, execution.context));
  });
}

}  // namespace linsparse::cann
