#include "checkpoint/model/int8_layer.h"

#include "io/formats/dtypes.h"
#include "linsparse/files/operands.h"
#include "linsparse/layer.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

std::optional<Int8Layer> Int8Layer::from(
    const std::function<std::optional<LazyTensor>(Role)>& find) {
  const std::optional<LazyTensor> weight = find(Role::weight);
  if (!weight || weight->dtype != Dtype::int8 || weight->shape.size() != 2) return {};
  std::vector<LazyTensor> others;
  for (const Role role : kInt8Roles) {
    std::optional<LazyTensor> tensor = find(role);
    if (!tensor || tensor->dtype != runtime_dtype(role)) return {};
    others.push_back(*std::move(tensor));
  }
  return Int8Layer{*weight, others[0], others[1], others[2], others[3]};
}

std::vector<std::int32_t> Int8Layer::read_bias(bool adds_bias) const {
  if (!adds_bias) return std::vector<std::int32_t>(weight.shape[0]);
  const Tensor tensor = read_tensor(quant_bias, {});
  const Bias values = tensor.values<std::int32_t>("quant_bias");
  return {values.begin(), values.end()};
}

std::vector<std::uint64_t> Int8Layer::read_deq_scale() const {
  return deq_scale_words(read_tensor(deq_scale, {}));
}

Layer Int8Layer::prepare(bool adds_bias, Runtime runtime, const Options& options) const {
  const std::vector<std::int32_t> bias = read_bias(adds_bias);
  const std::vector<std::uint64_t> scales = read_deq_scale();
  const Tensor scale = read_tensor(input_scale, options);
  const Tensor offset = read_tensor(input_offset, options);
  const StoredTensor& stored = weight.origin();
  const bool is_one_compressed =
      weight.pieces.size() == 1 && stored.is_compressed() && stored.shape == weight.shape;
  const Tensor dense = is_one_compressed
                           ? Tensor()
                           : Tensor(weight.dtype, weight.shape, read_chunk(weight, options));
  try {
    const Layer layer = is_one_compressed ? Layer(stored.compressed(), bias, scales, options)
                                          : Layer::from_dense(dense.matrix<std::int8_t>("weight"),
                                                              bias, scales, options);
    weight.drop_pages();
    return layer.with_input(read_quantization(scale, offset, runtime));
  } catch (const Error& error) {
    throw error.in(stored.file, stored.name.text());
  }
}

Runtime runtime_of(Layout layout) {
  return layout == Layout::mindie ? Runtime::mindie : Runtime::vllm;
}

void fail_not_int8(const std::string& layer) {
  fail_at({"", layer}, Status::invalid_tensor_ini_match,
          "the operator needs an int8 weight with a quant_bias, a deq_scale, an input_scale and an "
          "input_offset");
}

}  // namespace linsparse::files::checkpoint
