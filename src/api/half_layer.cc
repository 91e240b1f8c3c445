#include "linsparse/half_layer.h"

#include <vector>

#include "engine/half_product.h"
#include "format/checks.h"
#include "support/float_mode.h"
#include "support/text.h"

namespace linsparse {

struct HalfLayer::State {
  template <class Weight>
  State(const Weight& weight, Span<const Half> half_bias, const Options& options)
      : panels(weight, options),
        bias(round_up(panels.grid().n(), kernels::kHalfPanelRows)),
        default_threads(options.threads) {
    const DefaultFloatMode float_mode;
    for (Index i = 0; i < half_bias.size(); ++i) bias[i] = static_cast<float>(half_bias[i]);
  }

  engine::HalfPanels panels;
  std::vector<float> bias;
  int default_threads;
};

HalfLayer::HalfLayer(const CompressedView& weight, Span<const Half> bias, const Options& options) {
  check_index(weight);
  if (weight.k % 2 != 0) {
    fail(Status::invalid_tensor_dim,
         "weight: expected an even number of int8 columns, two for each float16, found {}",
         weight.k);
  }
  check_bias_size(bias.size(), weight.n);
  state_ = std::make_shared<const State>(weight, bias, options);
}

HalfLayer HalfLayer::from_dense(HalfView dense, Span<const Half> bias, const Options& options) {
  check_bias_size(bias.size(), dense.rows());
  HalfLayer layer;
  layer.state_ = std::make_shared<const State>(dense, bias, options);
  return layer;
}

bool HalfLayer::run(HalfView x, MatrixView<Half> output, int threads) const {
  check_half_product(x, n(), k(), output);
  return engine::multiply(x, state_->panels, state_->bias.data(), output,
                          threads == 0 ? state_->default_threads : threads);
}

void HalfLayer::read_rows(Span<const Index> rows, MatrixView<Half> output) const {
  detail::check_shape("output", output.rows(), output.cols(), rows.size(), k());
  for (Index i = 0; i < rows.size(); ++i) {
    if (rows[i] < 0 || rows[i] >= n()) {
      fail(Status::invalid_param, "rows: expected 0 to {}, found {} at position {}", n() - 1,
           rows[i], i);
    }
  }
  for (Index i = 0; i < rows.size(); ++i) state_->panels.read(rows[i], output.block(i, 0, 1, k()));
}

void HalfLayer::read_weight(MatrixView<Half> dense) const {
  detail::check_shape("dense", dense.rows(), dense.cols(), n(), k());
  state_->panels.read(0, dense);
}

Index HalfLayer::n() const { return state_->panels.grid().n(); }
Index HalfLayer::k() const { return state_->panels.grid().k(); }

Index HalfLayer::size_in_bytes() const {
  return state_->panels.size_in_bytes() + static_cast<Index>(state_->bias.size() * sizeof(float));
}

}  // namespace linsparse
