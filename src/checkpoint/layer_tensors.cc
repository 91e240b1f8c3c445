#include "checkpoint/layer_tensors.h"

#include "linsparse/files/operands.h"
#include "support/text.h"

namespace linsparse::files::checkpoint {

LayerTensors::LayerTensors(const Whole& whole, const std::string& layer, bool adds_bias) {
  if (!whole.is_int8(layer)) {
    fail_at({"", layer}, Status::invalid_tensor_ini_match,
            "the operator needs an int8 weight with a quant_bias, a deq_scale, an input_scale and "
            "an input_offset");
  }
  const auto read = [&](const char* end) { return read_tensor(*whole.find(layer + end), {}); };
  if (adds_bias) {
    const Tensor quant_bias = read(".quant_bias");
    const Bias values = quant_bias.values<std::int32_t>("quant_bias");
    bias.assign(values.begin(), values.end());
  }
  deq_scale = deq_scale_words(read(".deq_scale"));
  bias.resize(deq_scale.size());
  input_scale = read(".input_scale");
  input_offset = read(".input_offset");
}

Layer LayerTensors::prepare(const Assembly& weight, Runtime runtime, const Options& options) const {
  const StoredTensor& stored = weight.origin();
  const bool is_one_compressed =
      weight.slices.size() == 1 && stored.is_compressed() && stored.shape == weight.shape;
  const Tensor dense =
      is_one_compressed ? Tensor() : Tensor(weight.dtype, weight.shape, read_band(weight, options));
  try {
    const Layer layer = is_one_compressed ? Layer(stored.compressed(), bias, deq_scale, options)
                                          : Layer::from_dense(dense.matrix<std::int8_t>("weight"),
                                                              bias, deq_scale, options);
    weight.drop_pages();
    return layer.with_input(read_quantization(input_scale, input_offset, runtime));
  } catch (const Error& error) {
    throw error.in(stored.file, stored.name);
  }
}

}  // namespace linsparse::files::checkpoint
