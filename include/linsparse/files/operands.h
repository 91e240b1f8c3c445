// The operator and the quantiser on tensors from files. Their errors name the file at fault.
#pragma once

#include <optional>
#include <string>

#include "linsparse/files/path.h"
#include "linsparse/files/tensor.h"
#include "linsparse/identify.h"
#include "linsparse/quantize.h"

namespace linsparse::files {

/// The operator's five input tensors, in ATB's order.
struct Operands {
  Tensor x;
  Tensor weight;
  Tensor bias;
  Tensor deq_scale;
  Tensor index;
  /// The weight is an uncompressed int8 `[n, k]`, and has no index.
  bool is_dense = false;
  /// With one, x is float16, and `run` quantises it first.
  std::optional<Quantization> input = {};

  /// Checks every type and shape, and returns the output's.
  Shape output_shape(bool strict = false) const;
  /// A compressed weight, with n from the bias and k from x. Checks as `output_shape` does.
  CompressedView compressed() const LINSPARSE_LIFETIMEBOUND;
  /// The operator's float16 output.
  Tensor run(const Options& options = {}) const;
  /// Which numerics explain the output that a device gave.
  Verdict identify(const Tensor& actual, const Options& options = {}) const;
};

/// A case folder: x.npy, weight.npy, index.npy, bias.npy and deq_scale.npy.
Operands load_case(const Path& folder);

/// As `Operands::identify`, from the int32 sums x · Wᵀ. Give no bias if they include it.
Verdict identify_sums(const Tensor& sums, const std::optional<Tensor>& bias,
                      const Tensor& deq_scale, const Tensor& actual, const Options& options = {});

/// From a layer's tensors as checkpoints hold them. The scale is of any float type, and is rounded
/// to float16, as the runtimes round it. The offset is int8, or whole numbers of a float type.
Quantization read_quantization(const Tensor& input_scale, const std::optional<Tensor>& input_offset,
                               Runtime runtime = Runtime::vllm);

/// float16 of any shape to int8 of that shape.
Tensor quantize_tensor(const Tensor& x, const Quantization& quantization,
                       const Options& options = {});

}  // namespace linsparse::files
