// ATB's operations: the built-in ones, graphs, and your own subclasses.
#pragma once

#include "atb/context.h"
#include "atb/infer_op_params.h"
#include "atb/types.h"

namespace atb {

class Operation {
 public:
  // These keep a list of the live operations, so that a graph notices the loss of a node's.
  Operation();
  Operation(const Operation& other);
  Operation& operator=(const Operation& other) = default;
  virtual ~Operation();

  virtual std::string GetName() const = 0;
  /// Checks the inputs' descriptions, and describes the outputs.
  virtual Status InferShape(const SVector<TensorDesc>& inTensorDescs,
                            SVector<TensorDesc>& outTensorDescs) const = 0;
  virtual uint32_t GetInputNum() const = 0;
  virtual uint32_t GetOutputNum() const = 0;
  /// Checks every description, and says how many bytes of device workspace `Execute` needs.
  virtual Status Setup(const VariantPack& variantPack, uint64_t& workspaceSize,
                       Context* context) = 0;
  /// Queues the work on the context's stream, with this pack's addresses and `Setup`'s shapes.
  virtual Status Execute(const VariantPack& variantPack, uint8_t* workspace, uint64_t workspaceSize,
                         Context* context) = 0;
};

/// Only the parameter types below are emulated.
template <class Param>
Status CreateOperation(const Param& param, Operation** operation) = delete;

template <>
Status CreateOperation(const infer::LinearSparseParam& param, Operation** operation);
template <>
Status CreateOperation(const infer::LinearParam& param, Operation** operation);
template <>
Status CreateOperation(const infer::ElewiseParam& param, Operation** operation);
template <>
Status CreateOperation(const infer::TransdataParam& param, Operation** operation);
/// On success the graph owns its nodes' operations, and destroys them with itself.
template <>
Status CreateOperation(const GraphParam& param, Operation** operation);

Status DestroyOperation(Operation* operation);

}  // namespace atb
