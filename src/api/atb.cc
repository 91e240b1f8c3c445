#include "linsparse/atb.h"

#include <utility>

#include "api/atb_checks.h"
#include "format/checks.h"
#include "format/index.h"
#include "linsparse/linear_sparse.h"
#include "support/text.h"

namespace linsparse::atb {
namespace {

enum Input { x, weight, bias, deq_scale, index, input_count };

constexpr std::string_view kInputNames[input_count] = {"x", "weight", "bias", "deqScale",
                                                       "compressIdx"};
constexpr std::string_view kOutputName = "output";

template <class Value>
void check_param(std::string_view name, Value found, Value expected) {
  if (found != expected) {
    fail(Status::invalid_param, "{}: expected {}, found {}", name, expected, found);
  }
}

void check_size(std::string_view name, const TensorDesc& desc) {
  check_rank_and_size(name, desc.dtype, desc.shape.data(), desc.shape.size());
}

void check_type(std::string_view name, const TensorDesc& desc,
                std::initializer_list<DataType> dtypes,
                std::initializer_list<Format> formats = {Format::nd}) {
  check_dtype(name, desc.dtype, dtypes);
  check_format(name, desc.format, formats);
}

/// All that ATB checks before the shape rules. `output` may be null.
void check_tensors(const std::vector<TensorDesc>& inputs, const TensorDesc* output) {
  check_count("inputs (x, weight, bias, deqScale, compressIdx)", inputs.size(), input_count);
  for (int i = 0; i < input_count; ++i) check_size(kInputNames[i], inputs[i]);
  if (output != nullptr) check_size(kOutputName, *output);

  check_type(kInputNames[x], inputs[x], {DataType::int8});
  check_type(kInputNames[weight], inputs[weight], {DataType::int8},
             {Format::nd, Format::fractal_nz});
  check_type(kInputNames[bias], inputs[bias], {DataType::int32});
  check_type(kInputNames[deq_scale], inputs[deq_scale], {DataType::uint64, DataType::int64});
  check_type(kInputNames[index], inputs[index], {DataType::int8});
  if (output != nullptr) check_type(kOutputName, *output, {DataType::float16});
}

Index length_of(const std::vector<TensorDesc>& inputs, Input input) {
  const Shape& shape = inputs[input].shape;
  if (shape.size() != 1) {
    fail(Status::invalid_tensor_dim, "{}: expected rank 1, found shape {}", kInputNames[input],
         to_string(shape));
  }
  return shape[0];
}

Shape checked_output_shape(const std::vector<TensorDesc>& inputs, bool strict) {
  const Index n = column_count(kInputNames[bias], inputs[bias].shape);
  const Index k = inputs[x].shape.back();
  Shape output = output_shape(inputs[x].shape, n, strict);
  check_weight_size(length_of(inputs, weight), n, k);
  if (column_count(kInputNames[deq_scale], inputs[deq_scale].shape) != n) {
    fail(Status::invalid_tensor_dim, "deqScale: expected n = {} words, as in bias, found shape {}",
         n, to_string(inputs[deq_scale].shape));
  }
  format::check_index_size(length_of(inputs, index), n, k, Status::invalid_tensor_dim);
  return output;
}

/// The number of elements, once the tensor is known to hold exactly them.
template <class Data>
Index checked_elements(std::string_view name, const BasicTensor<Data>& tensor) {
  const auto elements = static_cast<Index>(element_count(tensor.desc.shape));
  const Index expected = elements * element_size(tensor.desc.dtype);
  if (tensor.data == nullptr) fail(Status::invalid_param, "{}: its data is null", name);
  if (tensor.size_in_bytes != expected) {
    fail(Status::invalid_param, "{}: expected exactly {} bytes for shape {}, found {}", name,
         expected, to_string(tensor.desc.shape), tensor.size_in_bytes);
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
    if (param.rsv[i] != 0) check_param(text("rsv[{}]", i), param.rsv[i], allowed.rsv[i]);
  }
}

TensorDesc LinearSparseOperation::infer_shape(const std::vector<TensorDesc>& inputs) const {
  check_tensors(inputs, nullptr);
  return {DataType::float16, Format::nd, checked_output_shape(inputs, options_.strict)};
}

void LinearSparseOperation::setup(const std::vector<TensorDesc>& inputs,
                                  const TensorDesc& output) const {
  check_tensors(inputs, &output);
  check_output_shape(kOutputName, output.shape, checked_output_shape(inputs, options_.strict));
}

void LinearSparseOperation::execute(const std::vector<InTensor>& inputs,
                                    const OutTensor& output) const {
  std::vector<TensorDesc> descs;
  descs.reserve(inputs.size());
  for (const InTensor& input : inputs) descs.push_back(input.desc);
  setup(descs, output.desc);

  Index elements[input_count];
  for (int i = 0; i < input_count; ++i) elements[i] = checked_elements(kInputNames[i], inputs[i]);
  const Index n = elements[bias];
  const Index k = descs[x].shape.back();
  const Index m = checked_elements(kOutputName, output) / n;
  const auto int8s = [&](Input i) { return static_cast<const std::int8_t*>(inputs[i].data); };
  linear_sparse({int8s(x), m, k},
                {{int8s(weight), elements[weight]}, {int8s(index), elements[index]}, n, k},
                {static_cast<const std::int32_t*>(inputs[bias].data), n},
                {static_cast<const std::uint64_t*>(inputs[deq_scale].data), n},
                {static_cast<Half*>(output.data), m, n}, options_);
}

}  // namespace linsparse::atb
