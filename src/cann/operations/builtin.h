// What all of our ATB operations share: the checks of InferShape, Setup and Execute.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "atb/operation.h"
#include "cann/device/failure.h"
#include "cann/launch.h"
#include "cann/operations/tensor.h"

namespace linsparse::cann {

/// The arguments of one Execute.
struct Execution {
  std::string_view call;  ///< How a later message names it.
  const vendor::VariantPack& pack;
  std::uint8_t* workspace;
  std::uint64_t workspace_size;
  vendor::Context* context;
};

class Builtin : public vendor::Operation {
 public:
  using Names = std::vector<std::string>;

  std::string GetName() const final { return name_; }
  std::uint32_t GetInputNum() const final { return input_names_.size(); }
  std::uint32_t GetOutputNum() const final { return output_names_.size(); }
  vendor::Status InferShape(const vendor::SVector<vendor::TensorDesc>& inputs,
                            vendor::SVector<vendor::TensorDesc>& outputs) const final;
  vendor::Status Setup(const vendor::VariantPack& pack, std::uint64_t& workspace_size,
                       vendor::Context* context) final;
  vendor::Status Execute(const vendor::VariantPack& pack, std::uint8_t* workspace,
                         std::uint64_t workspace_size, vendor::Context* context) final;

  // The same three, which throw. A graph calls these, so that a failure is reported only once.
  Descs infer(const Descs& inputs) const;
  Index setup(const vendor::VariantPack& pack, vendor::Context* context);
  void execute(const Execution& execution) const;

  /// Whether that input may have no elements and no data.
  virtual bool may_be_empty(std::size_t /*input*/) const { return false; }

 protected:
  Builtin(std::string name, Names inputs, Names outputs);

  // Each of the next three is called once the counts, ranks and sizes are known to be sound.
  virtual Descs infer_outputs(const Descs& inputs) const = 0;
  /// Checks types and shapes, prepares to run, and returns the workspace's size.
  virtual Index prepare(const vendor::VariantPack& pack, vendor::Context* context) = 0;
  /// `operands` are the inputs, then the outputs, then the workspace.
  virtual void queue(const Execution& execution, std::vector<Operand> operands) const = 0;

  const std::string& input_name(std::size_t input) const { return input_names_.at(input); }
  const std::string& output_name(std::size_t output) const { return output_names_.at(output); }

 private:
  /// What the latest Setup found, if it succeeded.
  struct Prepared {
    std::uint64_t context;
    std::vector<Index> input_bytes;
    std::vector<Index> output_bytes;
    Index workspace_size;
  };

  void check_inputs(const Descs& inputs) const;

  std::string name_;
  Names input_names_;
  Names output_names_;
  std::string execute_call_;
  std::optional<Prepared> prepared_;
};

/// An operation that is one kernel, with one output.
class SingleKernel : public Builtin {
 protected:
  struct Plan {
    Kernel kernel;
    Index workspace_size = 0;
    /// What the kernel reads of its second input, if NZ's padding makes that more than its size.
    Index padded_weight_size = 0;
  };

  SingleKernel(std::string name, Names inputs)
      : Builtin(std::move(name), std::move(inputs), {"output"}) {}

  /// Checks the inputs' types and shapes, and describes the output.
  virtual vendor::TensorDesc infer_output(const Descs& inputs) const = 0;
  /// Checks all the types, and then all the shapes.
  virtual Plan plan(const Descs& inputs, const vendor::TensorDesc& output) const = 0;

 private:
  Descs infer_outputs(const Descs& inputs) const final { return {infer_output(inputs)}; }
  Index prepare(const vendor::VariantPack& pack, vendor::Context* context) final;
  void queue(const Execution& execution, std::vector<Operand> operands) const final;

  Plan plan_;
};

/// The body of CreateOperation. `make` returns a `std::unique_ptr`.
template <class Make>
vendor::Status create_operation(std::string_view param, vendor::Operation** operation,
                                const Make& make) {
  return guarded(Interface::atb, text("atb::CreateOperation({})", param), [&] {
    require_pointer(operation, "the address for the operation", vendor::ERROR_INVALID_PARAM);
    *operation = make().release();
  });
}

template <std::size_t Count>
void check_reserved(std::string_view name, const std::uint8_t (&bytes)[Count]) {
  if (std::all_of(bytes, bytes + Count, [](std::uint8_t byte) { return byte == 0; })) return;
  mistake(text("{}: expected every reserved byte to be 0", name));
}

}  // namespace linsparse::cann
