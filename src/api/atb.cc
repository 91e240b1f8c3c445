#include "linsparse/atb.h"

#include <algorithm>
#include <utility>

#include "format/checks.h"
#include "format/index.h"
#include "linsparse/linear_sparse.h"
#include "support/text.h"

namespace linsparse::atb {
namespace {

enum Input { x, weight, bias, deq_scale, index, input_count };

struct Contract {
  std::string_view name;
  std::string_view expected;
  Index element_size;
  DataType dtype;
  DataType other_dtype = dtype;
  Format other_format = Format::nd;
};

constexpr Contract kInputs[input_count] = {
    {"x", "int8 in ND", 1, DataType::int8},
    {"weight", "int8 in ND or NZ", 1, DataType::int8, DataType::int8, Format::fractal_nz},
    {"bias", "int32 in ND", 4, DataType::int32},
    {"deqScale", "uint64 or int64 in ND", 8, DataType::uint64, DataType::int64},
    {"compressIdx", "int8 in ND", 1, DataType::int8},
};
constexpr Contract kOutput = {"output", "float16 in ND", 2, DataType::float16};
constexpr std::size_t kMaxRank = 8;

template <class Value>
void check_param(std::string_view name, Value found, Value expected) {
  if (found != expected) {
    fail(Status::invalid_param, "{}: expected {}, found {}", name, expected, found);
  }
}

void check_rank(const Contract& contract, const Shape& shape) {
  if (shape.empty() || shape.size() > kMaxRank) {
    fail(Status::invalid_tensor_dim, "{}: expected rank 1 to {}, found {}", contract.name, kMaxRank,
         shape.size());
  }
}

void check_not_empty(const Contract& contract, const Shape& shape) {
  if (*std::min_element(shape.begin(), shape.end()) <= 0) {
    fail(Status::invalid_tensor_size, "{}: expected at least one element, found shape {}",
         contract.name, to_string(shape));
  }
}

void check_type(const Contract& contract, const TensorDesc& desc) {
  if ((desc.dtype != contract.dtype && desc.dtype != contract.other_dtype) ||
      (desc.format != Format::nd && desc.format != contract.other_format)) {
    fail(Status::invalid_tensor_ini_match, "{}: expected {}, found aclDataType {} in aclFormat {}",
         contract.name, contract.expected, static_cast<int>(desc.dtype),
         static_cast<int>(desc.format));
  }
}

Index length_of(const Contract& contract, const Shape& shape) {
  if (shape.size() != 1) {
    fail(Status::invalid_tensor_dim, "{}: expected rank 1, found shape {}", contract.name,
         to_string(shape));
  }
  return shape[0];
}

/// The number of elements, once the tensor is known to hold them.
template <class Data>
Index checked_elements(const Contract& contract, const BasicTensor<Data>& tensor) {
  Index elements = 1;
  for (const std::int64_t size : tensor.desc.shape) elements *= size;
  const Index found = tensor.data == nullptr ? 0 : tensor.size_in_bytes;
  if (found < elements * contract.element_size) {
    fail(Status::invalid_tensor_size, "{}: expected {} bytes for shape {}, found {}", contract.name,
         elements * contract.element_size, to_string(tensor.desc.shape), found);
  }
  return elements;
}

}  // namespace

LinearSparseOperation::LinearSparseOperation(const LinearSparseParam& param, Options options)
    : options_(std::move(options)) {
  const LinearSparseParam allowed;
  check_param("transposeA", param.transposeA, allowed.transposeA);
  check_param("transposeB", param.transposeB, allowed.transposeB);
  check_param("tilingK", param.tilingK, allowed.tilingK);
  check_param("tilingN", param.tilingN, allowed.tilingN);
  for (std::size_t i = 0; i < param.rsv.size(); ++i) {
    check_param(text("rsv[{}]", i), param.rsv[i], allowed.rsv[i]);
  }
}

TensorDesc LinearSparseOperation::infer_shape(const std::vector<TensorDesc>& inputs) const {
  if (inputs.size() != input_count) {
    fail(Status::invalid_in_tensor_num,
         "expected 5 inputs (x, weight, bias, deqScale, compressIdx), found {}", inputs.size());
  }
  for (int i = 0; i < input_count; ++i) check_rank(kInputs[i], inputs[i].shape);
  for (int i = 0; i < input_count; ++i) check_not_empty(kInputs[i], inputs[i].shape);
  for (int i = 0; i < input_count; ++i) check_type(kInputs[i], inputs[i]);

  const Index n = column_count(kInputs[bias].name, inputs[bias].shape);
  const Index k = inputs[x].shape.back();
  Shape output = output_shape(inputs[x].shape, n, options_.strict);
  check_weight_size(length_of(kInputs[weight], inputs[weight].shape), n, k);
  if (column_count(kInputs[deq_scale].name, inputs[deq_scale].shape) != n) {
    fail(Status::invalid_tensor_dim, "deqScale: expected n = {} words, as in bias, found shape {}",
         n, to_string(inputs[deq_scale].shape));
  }
  format::check_index_size(length_of(kInputs[index], inputs[index].shape), n, k,
                           Status::invalid_tensor_dim);
  return {DataType::float16, Format::nd, std::move(output)};
}

void LinearSparseOperation::setup(const std::vector<TensorDesc>& inputs,
                                  const TensorDesc& output) const {
  const Shape expected = infer_shape(inputs).shape;
  check_type(kOutput, output);
  if (output.shape != expected) {
    fail(Status::invalid_tensor_dim, "output: expected shape {}, found {}", to_string(expected),
         to_string(output.shape));
  }
}

void LinearSparseOperation::execute(const std::vector<InTensor>& inputs,
                                    const OutTensor& output) const {
  std::vector<TensorDesc> descs;
  descs.reserve(inputs.size());
  for (const InTensor& input : inputs) descs.push_back(input.desc);
  setup(descs, output.desc);

  Index elements[input_count];
  for (int i = 0; i < input_count; ++i) elements[i] = checked_elements(kInputs[i], inputs[i]);
  const Index n = elements[bias];
  const Index k = descs[x].shape.back();
  const Index m = checked_elements(kOutput, output) / n;
  const auto int8s = [&](Input i) { return static_cast<const std::int8_t*>(inputs[i].data); };
  linear_sparse({int8s(x), m, k},
                {{int8s(weight), elements[weight]}, {int8s(index), elements[index]}, n, k},
                {static_cast<const std::int32_t*>(inputs[bias].data), n},
                {static_cast<const std::uint64_t*>(inputs[deq_scale].data), n},
                {static_cast<Half*>(output.data), m, n}, options_);
}

}  // namespace linsparse::atb
