// One node of a graph. It calls its operation alike, whether that is ours or the program's own.
#pragma once

#include <string>

#include "cann/operations/builtin.h"

namespace linsparse::cann {

/// Each function throws if the operation fails, with the node's name in front of the cause.
class GraphNode {
 public:
  GraphNode(const vendor::Node& node, std::size_t number, const vendor::Operation* graph);

  const vendor::SVector<std::uint32_t>& input_ids() const { return node_.inTensorIds; }
  const vendor::SVector<std::uint32_t>& output_ids() const { return node_.outTensorIds; }
  /// Such as "node 1 (LinearSparseOperation)".
  const std::string& name() const { return name_; }
  bool may_be_empty(std::size_t input) const;

  /// This node's inputs, reshaped, out of the descriptions of all the graph's tensors.
  Descs inputs_among(const Descs& tensors) const;

  Descs infer(const Descs& inputs) const;
  /// Returns the workspace's size.
  Index setup(const vendor::VariantPack& pack, vendor::Context* context);
  void execute(const Execution& execution) const;

 private:
  template <class Body>
  auto named(const Body& body) const;

  vendor::Node node_;
  const vendor::Operation* graph_;
  Builtin* builtin_;  // Null for an operation of the program's own.
  std::string name_;
};

}  // namespace linsparse::cann
