#include <cmath>

#include "io/blame.h"
#include "linsparse/files/operands.h"
#include "support/float_mode.h"
#include "support/text.h"

namespace linsparse::files {
namespace {

template <class T>
std::vector<float> floats_from(const Tensor& tensor) {
  const auto* const values = reinterpret_cast<const T*>(tensor.bytes().data());
  std::vector<float> floats(tensor.size());
  for (Index i = 0; i < tensor.size(); ++i) floats[i] = static_cast<float>(values[i]);
  return floats;
}

std::vector<float> row_of_floats(const Tensor& tensor, std::string_view argument) {
  if (tensor.size() == 0 || tensor.size() != (tensor.rank() == 0 ? 1 : tensor.shape().back())) {
    tensor.refuse(Status::invalid_tensor_dim, argument,
                  "expected one value, or k in a row, found shape " + to_string(tensor.shape()));
  }
  switch (tensor.dtype()) {
    case Dtype::int8:
      return floats_from<std::int8_t>(tensor);
    case Dtype::float16:
      return floats_from<Half>(tensor);
    case Dtype::bfloat16:
      return floats_from<Eigen::bfloat16>(tensor);
    case Dtype::float32:
      return floats_from<float>(tensor);
    default:
      return floats_from<double>(tensor);
  }
}

}  // namespace

Quantization read_quantization(const Tensor& input_scale, const std::optional<Tensor>& input_offset,
                               Runtime runtime) {
  const DefaultFloatMode mode;
  Quantization quantization{{}, {}, runtime};
  input_scale.expect("input_scale",
                     {Dtype::float16, Dtype::bfloat16, Dtype::float32, Dtype::float64});
  for (const float scale : row_of_floats(input_scale, "input_scale")) {
    const float rounded = quantization.scale.emplace_back(scale);
    if (rounded > 0 && std::isfinite(rounded)) continue;
    input_scale.refuse(
        Status::invalid_scale, "input_scale",
        text("expected a value that is positive and finite as float16, found {}", scale));
  }
  if (!input_offset) return quantization;

  input_offset->expect("input_offset", {Dtype::int8, Dtype::float16, Dtype::bfloat16,
                                        Dtype::float32, Dtype::float64});
  for (const float offset : row_of_floats(*input_offset, "input_offset")) {
    if (!(offset >= -128 && offset <= 127 && offset == std::trunc(offset))) {
      input_offset->refuse(Status::invalid_param, "input_offset",
                           text("expected a whole number from -128 to 127, found {}", offset));
    }
    quantization.offset.push_back(static_cast<std::int8_t>(offset));
  }
  return quantization;
}

Tensor quantize_tensor(const Tensor& x, const Quantization& quantization, const Options& options) {
  const HalfView rows = x.matrix<Half>("x");
  const auto [bytes, data] = Blob::allocate(x.size());
  const MatrixView<std::int8_t> output(reinterpret_cast<std::int8_t*>(data), rows.rows(),
                                       rows.cols());
  blaming({{"x", x}}, [&] { quantize(rows, quantization, output, options); });
  return {Dtype::int8, x.shape(), bytes};
}

}  // namespace linsparse::files
