// ATB's graphs. A graph's workspace holds its internal tensors, and after them the workspace that
// its nodes use in turn.
#include <set>

#include "cann/operations/graph_node.h"
#include "cann/operations/graph_param.h"
#include "cann/operations/lifetimes.h"
#include "support/arithmetic.h"

namespace linsparse::cann {
namespace {

Builtin::Names numbered(std::string_view kind, std::size_t count) {
  Builtin::Names names;
  for (std::size_t i = 0; i < count; ++i) names.push_back(text("{} {}", kind, i));
  return names;
}

/// Whether one shape is the other with neighbouring axes merged, as [6, 8] is [2, 3, 8].
bool is_regrouping(const vendor::TensorDesc& a, const vendor::TensorDesc& b) {
  const auto boundaries = [](const vendor::TensorDesc& desc) {
    std::set<Index> products{1};
    for (const Index size : sizes_of(desc.shape)) products.insert(*products.rbegin() * size);
    return products;
  };
  const std::set<Index> first = boundaries(a);
  const std::set<Index> second = boundaries(b);
  return elements_of(a) == elements_of(b) &&
         (std::includes(first.begin(), first.end(), second.begin(), second.end()) ||
          std::includes(second.begin(), second.end(), first.begin(), first.end()));
}

/// Throws unless a tensor of the program's can take what a node writes to it. A node that follows a
/// reshape sees fewer or more axes than the program does.
void check_receives(const std::string& name, const vendor::TensorDesc& given,
                    const vendor::TensorDesc& written) {
  check_type(name, given, {static_cast<atb::DataType>(written.dtype)},
             {static_cast<atb::Format>(written.format)});
  if (!is_regrouping(given, written)) {
    atb::check_output_shape(name, shape_of(given), shape_of(written));
  }
}

/// The operations of a graph's nodes. They go back to their maker unless `keep` is called.
class OwnedOperations {
 public:
  explicit OwnedOperations(const vendor::Operation* graph) : graph_(graph) {}
  OwnedOperations(const OwnedOperations&) = delete;
  OwnedOperations& operator=(const OwnedOperations&) = delete;
  ~OwnedOperations() {
    for (vendor::Operation* const operation : operations_) {
      if (disown(operation, graph_) && kept_) delete operation;
    }
  }

  void add(vendor::Operation* operation) {
    const std::size_t node = operations_.size();
    if (operation == nullptr) refuse_node(node, "its operation is null");
    operations_.push_back(operation);
    try {
      adopt(operation, graph_);
    } catch (const Failure& failure) {
      refuse_node(node, failure.what());
    }
  }

  void keep() { kept_ = true; }

 private:
  const vendor::Operation* graph_;
  std::vector<vendor::Operation*> operations_;
  bool kept_ = false;
};

class Graph final : public Builtin {
 public:
  explicit Graph(const vendor::GraphParam& param)
      : Builtin(param.name.empty() ? "GraphOperation" : param.name,
                numbered("input", param.inTensorNum), numbered("output", param.outTensorNum)),
        inputs_(param.inTensorNum),
        external_(inputs_ + param.outTensorNum),
        tensors_(external_ + param.internalTensorNum),
        infer_shape_func_(param.inferShapeFunc) {
    for (const vendor::Node& node : param.nodes) operations_.add(node.operation);
    check_graph_wiring(param);
    for (const vendor::Node& node : param.nodes) {
      nodes_.emplace_back(node, nodes_.size(), this);
      for (const std::uint32_t id : node.inTensorIds) used_[id] = true;
      for (const std::uint32_t id : node.outTensorIds) used_[id] = true;
    }
    operations_.keep();
  }

  bool may_be_empty(std::size_t input) const override {
    for (const GraphNode& node : nodes_) {
      for (std::size_t i = 0; i < node.input_ids().size(); ++i) {
        if (node.input_ids()[i] == input && node.may_be_empty(i)) return true;
      }
    }
    return false;
  }

 private:
  /// How a node was set up.
  struct Step {
    Descs inputs;
    Descs outputs;
    Index workspace_size = 0;
  };

  Descs infer_outputs(const Descs& inputs) const override {
    for (std::size_t i = 0; i < inputs_; ++i) check_not_bfloat16(input_name(i), inputs[i].dtype);
    if (infer_shape_func_) return call_infer_shape_func(inputs);
    Descs tensors = inputs;
    tensors.resize(tensors_);
    for (const GraphNode& node : nodes_) infer_step(node, tensors);
    return {tensors.data() + inputs_, tensors.data() + external_};
  }

  Descs call_infer_shape_func(const Descs& inputs) const {
    const auto refuse = [](const std::string& cause) {
      throw Failure(vendor::ERROR_GRAPH_INFERSHAPE_FUNC_FAIL, "inferShapeFunc: " + cause);
    };
    vendor::SVector<vendor::TensorDesc> outputs(GetOutputNum(), {});
    vendor::Status status = vendor::NO_ERROR;
    try {
      status = infer_shape_func_(to_svector(inputs), outputs);
    } catch (...) {
      refuse(current_failure(Interface::atb).what());
    }
    if (status != vendor::NO_ERROR) {
      throw Failure(status, text("inferShapeFunc returned {}", status));
    }
    if (outputs.size() != GetOutputNum()) refuse("it changed the number of outputs");
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const vendor::TensorDesc& desc = outputs[i];
      if (sizes_of(desc.shape).empty() || desc.dtype == ACL_DT_UNDEFINED ||
          desc.format == ACL_FORMAT_UNDEFINED) {
        refuse(text("it must give output {} a dtype, a format and a dimNum from 1 to 8", i));
      }
    }
    return {outputs.begin(), outputs.end()};
  }

  /// Infers what the node writes, and enters that in the descriptions of all the tensors.
  static Step infer_step(const GraphNode& node, Descs& tensors) {
    Step step{node.inputs_among(tensors), {}};
    step.outputs = node.infer(step.inputs);
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      tensors[node.output_ids()[i]] = step.outputs[i];
    }
    return step;
  }

  /// The program's own tensor with this id.
  const vendor::Tensor& external(const vendor::VariantPack& pack, std::size_t id) const {
    return id < inputs_ ? pack.inTensors[id] : pack.outTensors[id - inputs_];
  }

  const std::string& external_name(std::size_t id) const {
    return id < inputs_ ? input_name(id) : output_name(id - inputs_);
  }

  /// Without a workspace, internal tensors have no address.
  vendor::VariantPack pack_for(const GraphNode& node, const Step& step,
                               const vendor::VariantPack& pack, std::uint8_t* workspace) const {
    const auto tensors = [&](const vendor::SVector<std::uint32_t>& ids, const Descs& descs,
                             vendor::SVector<vendor::Tensor>& result) {
      for (std::size_t i = 0; i < ids.size(); ++i) {
        vendor::Tensor tensor;
        if (ids[i] < external_) {
          tensor = external(pack, ids[i]);
        } else if (workspace != nullptr) {
          tensor.deviceData = workspace + offsets_[ids[i] - external_];
        }
        tensor.desc = descs[i];
        tensor.dataSize = bytes_of(descs[i]);
        result.push_back(tensor);
      }
    };
    vendor::VariantPack result;
    tensors(node.input_ids(), step.inputs, result.inTensors);
    tensors(node.output_ids(), step.outputs, result.outTensors);
    return result;
  }

  Index prepare(const vendor::VariantPack& pack, vendor::Context* context) override {
    Descs tensors(tensors_);
    for (std::size_t id = 0; id < external_; ++id) {
      tensors[id] = external(pack, id).desc;
      check_not_bfloat16(external_name(id), tensors[id].dtype);
    }
    std::vector<Index> internal_sizes(tensors_ - external_);
    Index node_workspace = 0;
    steps_.clear();
    for (GraphNode& node : nodes_) {
      Step& step = steps_.emplace_back(infer_step(node, tensors));
      for (const std::uint32_t id : node.output_ids()) {
        if (id < external_) {
          check_receives(external_name(id), external(pack, id).desc, tensors[id]);
        } else {
          Index& size = internal_sizes[id - external_];
          size = std::max(size, bytes_of(tensors[id]));
        }
      }
      step.workspace_size = node.setup(pack_for(node, step, pack, nullptr), context);
      node_workspace = std::max(node_workspace, step.workspace_size);
    }
    offsets_ = {0};
    for (const Index size : internal_sizes) {
      offsets_.push_back(offsets_.back() + round_up(size, kWorkspaceUnit));
    }
    return offsets_.back() + round_up(node_workspace, kWorkspaceUnit);
  }

  void queue(const Execution& execution, std::vector<Operand> operands) const override {
    // An unused input is never read, and the program's own operations may want only hostData.
    for (std::size_t id = 0; id < external_; ++id) {
      if (!used_[id] || operands[id].pointer == nullptr) operands[id].extent = {};
    }
    check_operands(execution.context->GetExecuteStream(), operands);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const GraphNode& node = nodes_[i];
      const Step& step = steps_[i];
      node.execute({text("{}, {}", execution.call, node.name()),
                    pack_for(node, step, execution.pack, execution.workspace),
                    step.workspace_size == 0 ? nullptr : execution.workspace + offsets_.back(),
                    static_cast<std::uint64_t>(step.workspace_size), execution.context});
    }
  }

  // Ids below the first are inputs, below the second outputs, and below the third internal.
  std::size_t inputs_;
  std::size_t external_;
  std::size_t tensors_;
  vendor::InferShapeFunc infer_shape_func_;
  OwnedOperations operations_{this};
  std::vector<GraphNode> nodes_;
  std::vector<bool> used_ = std::vector<bool>(tensors_);

  std::vector<Step> steps_;
  std::vector<Index> offsets_;  // Of each internal tensor, and then of the nodes' workspace.
};

}  // namespace
}  // namespace linsparse::cann

template <>
atb::Status atb::CreateOperation(const GraphParam& param, Operation** operation) {
  return linsparse::cann::create_operation("GraphParam", operation, [&] {
    linsparse::cann::check_graph_limits(param);
    return std::make_unique<linsparse::cann::Graph>(param);
  });
}
