// The operator's five inputs as tensors from files.
#pragma once

#include <optional>
#include <string>

#include "io/system.h"
#include "linsparse/files/tensor.h"
#include "linsparse/options.h"

namespace linsparse::files {

/// In ATB's order.
struct Operands {
  Tensor x;
  Tensor weight;
  Tensor bias;
  Tensor deq_scale;
  Tensor index;

  /// Checks every type and shape, and returns the output's.
  Shape output_shape(bool strict = false) const;
  /// The weight, with n from the bias and k from x. Checks as `output_shape` does.
  CompressedView compressed() const;
  /// The operator's float16 output.
  Tensor run(const Options& options = {}) const;
};

/// A case folder: x.npy, weight.npy, index.npy, bias.npy and deq_scale.npy.
Operands load_case(const Path& folder);

/// Tensor arguments, as `load_tensor` takes them.
struct OperandArguments {
  std::string x;
  std::string weight;
  std::string bias;
  std::string deq_scale;
  std::string index;
  std::optional<Index> k;  ///< Gives a raw x its shape.
};

Operands load_operands(const OperandArguments& arguments);

}  // namespace linsparse::files
