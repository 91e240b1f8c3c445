#include "engine/activations.h"

#include <algorithm>

#include "format/quantization.h"
#include "support/arithmetic.h"
#include "support/copy.h"
#include "support/float_mode.h"

namespace linsparse::engine {
namespace {

using format::kBlockCols;
using kernels::Formula;

Formula formula_of(const Quantization& quantization) {
  if (quantization.runtime == Runtime::vllm) return Formula::multiply_in_float32;
  return quantization.scale.size() == 1 ? Formula::multiply_in_float16 : Formula::divide_in_float16;
}

/// `convert` of each value, with the last one repeated up to a whole block.
template <class T, class Convert>
std::vector<float> for_columns(const std::vector<T>& values, Convert convert) {
  std::vector<float> floats(round_up(static_cast<Index>(values.size()), kBlockCols));
  const auto end = std::transform(values.begin(), values.end(), floats.begin(), convert);
  std::fill(end, floats.end(), float{end[-1]});
  return floats;
}

const float* from_column(const std::vector<float>& values, Index col) {
  return values.data() + (values.size() == kBlockCols ? 0 : col);
}

}  // namespace

InputScaling::InputScaling(const Quantization& quantization, const kernels::KernelSet& kernels)
    : quantizer_(*kernels.quantizer), formula_(formula_of(quantization)), offsets_(kBlockCols) {
  const DefaultFloatMode float_mode;
  factors_ = for_columns(quantization.scale, [&](Half scale) -> float {
    return formula_ == Formula::divide_in_float16 ? scale : Half(1 / static_cast<float>(scale));
  });
  if (!quantization.offset.empty()) {
    offsets_ = for_columns(quantization.offset, [](std::int8_t offset) -> float { return offset; });
  }
}

void InputScaling::quantize(HalfView x, Index row, Index col,
                            MatrixView<std::int8_t> target) const {
  const HalfView source = x.block(row, col, target.rows(), target.cols());
  if (source.col_stride() == 1 && target.col_stride() == 1) {
    if (!quantize_rows(source, col, target)) check_no_nan(x);
    return;
  }
  constexpr Index kRows = 32;
  std::uint16_t halves[kRows * kBlockCols];
  std::int8_t bytes[kRows * kBlockCols];
  for (Index first = 0; first < target.rows(); first += kRows) {
    const Index rows = std::min(kRows, target.rows() - first);
    const MatrixView<Half> gathered(reinterpret_cast<Half*>(halves), rows, target.cols());
    const MatrixView<std::int8_t> quantized(bytes, rows, target.cols());
    copy_matrix(source.block(first, 0, rows, target.cols()), gathered);
    if (!quantize_rows(gathered, col, quantized)) check_no_nan(x);
    copy_matrix(quantized, target.block(first, 0, rows, target.cols()));
  }
}

bool InputScaling::quantize_rows(HalfView source, Index col, MatrixView<std::int8_t> target) const {
  const kernels::Scaling scaling = {formula_, from_column(factors_, col),
                                    from_column(offsets_, col)};
  const DefaultFloatMode float_mode;
  for (Index row = 0; row < source.rows(); ++row) {
    const auto* const bits = reinterpret_cast<const std::uint16_t*>(&source(row, 0));
    if (!quantizer_.quantize(bits, static_cast<int>(source.cols()), scaling, &target(row, 0))) {
      return false;
    }
  }
  return true;
}

void Activations::read(Index row, Index col, MatrixView<std::int8_t> target) const {
  if (scaling_ != nullptr) return scaling_->quantize(halves_, row, col, target);
  copy_matrix(bytes_.block(row, col, target.rows(), target.cols()), target);
}

}  // namespace linsparse::engine
