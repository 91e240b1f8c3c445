// The operator on host memory, with the checks of ATB's LinearSparseOperation, in ATB's order.
// Where ATB returns a status, these functions throw an `Error` that carries the same number.
// To run a program that is written for ATB itself, link linsparse::cann (docs/cann.md).
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "linsparse/options.h"
#include "linsparse/shape.h"

namespace linsparse::atb {

/// The defaults are the only values allowed. The fields have ATB's names.
struct LinearSparseParam {
  // NOLINTBEGIN(readability-identifier-naming)
  bool transposeA = false;
  bool transposeB = true;
  std::uint32_t tilingK = 8;
  std::uint32_t tilingN = 8;
  std::array<std::uint8_t, 12> rsv{};
  // NOLINTEND(readability-identifier-naming)
};

/// Numbered as ACL's `aclDataType`.
enum class DataType {
  float32 = 0,
  float16 = 1,
  int8 = 2,
  int32 = 3,
  uint8 = 4,
  int16 = 6,
  uint16 = 7,
  uint32 = 8,
  int64 = 9,
  uint64 = 10,
  float64 = 11,
  boolean = 12,
  bfloat16 = 27,
};

/// Numbered as ACL's `aclFormat`.
enum class Format { nchw = 0, nhwc = 1, nd = 2, fractal_nz = 29 };

struct TensorDesc {
  DataType dtype = DataType::int8;
  Format format = Format::nd;
  Shape shape;
};

/// A description and its row-major elements, which are aligned for their type.
template <class Data>
struct BasicTensor {
  TensorDesc desc;
  Data* data = nullptr;
  Index size_in_bytes = 0;  ///< As in ATB, it must equal the size that `desc` gives.
};
using InTensor = BasicTensor<const void>;
using OutTensor = BasicTensor<void>;

/// Inputs are x, weight, bias, deqScale and compressIdx, in that order.
class LinearSparseOperation {
 public:
  explicit LinearSparseOperation(const LinearSparseParam& param = {}, Options options = {});

  /// Checks the inputs' descriptions, and describes the output.
  TensorDesc infer_shape(const std::vector<TensorDesc>& inputs) const;

  /// Checks the descriptions of the inputs and of the output.
  void setup(const std::vector<TensorDesc>& inputs, const TensorDesc& output) const;

  /// Does `setup`, and runs the operator.
  void execute(const std::vector<InTensor>& inputs, const OutTensor& output) const;

 private:
  Options options_;
};

}  // namespace linsparse::atb
