#include "linsparse/layer.h"

#include <vector>

#include "engine/driver.h"
#include "engine/prepared_tiles.h"
#include "format/checks.h"
#include "format/quantization.h"
#include "support/text.h"

namespace linsparse {

struct Layer::State {
  template <class Weight>
  static std::shared_ptr<const State> prepare(const Weight& weight, Index n, Index k, Bias bias,
                                              DeqScales deq_scale, const Options& options) {
    check_weight_shape(n, k, options.strict);
    check_columns(bias, deq_scale, n, options.numerics);
    return std::make_shared<const State>(engine::DecodedTiles(weight, options), bias, deq_scale,
                                         options);
  }

  State(const engine::DecodedTiles& source, Bias bias, DeqScales deq_scale, const Options& options)
      : tiles(source, options.threads),
        epilogue(tiles.kernels(), options.numerics, tiles.grid().k()),
        default_threads(options.threads),
        strict(options.strict) {
    const format::Grid& grid = tiles.grid();
    columns.reserve(grid.strips());
    for (Index strip = 0; strip < grid.strips(); ++strip) {
      columns.push_back(engine::strip_columns(strip, grid.n(), bias, deq_scale, options.numerics));
    }
  }

  void run(const engine::Activations& x, const MatrixView<Half>& output, int threads) const {
    check_product({nullptr, x.rows(), x.cols()}, tiles.grid().n(), tiles.grid().k(), output,
                  strict);
    engine::multiply(
        x, tiles, threads == 0 ? default_threads : threads,
        [&](const engine::StripSums& sums) { epilogue.write(sums, columns[sums.strip], output); });
  }

  engine::PreparedTiles tiles;
  std::vector<kernels::Columns> columns;
  engine::Epilogue epilogue;
  int default_threads;
  bool strict;
};

struct Layer::Input {
  Quantization quantization;
  engine::InputScaling scaling;
};

Layer::Layer(const CompressedView& weight, Bias bias, DeqScales deq_scale, const Options& options)
    : state_(State::prepare(weight, weight.n, weight.k, bias, deq_scale, options)) {}

Layer Layer::from_dense(Int8View dense, Bias bias, DeqScales deq_scale, const Options& options) {
  Layer layer;
  layer.state_ = State::prepare(dense, dense.rows(), dense.cols(), bias, deq_scale, options);
  return layer;
}

Layer Layer::with_input(const Quantization& quantization) const {
  check_quantization(quantization, k());
  Layer layer = *this;
  layer.input_ =
      std::make_shared<const Input>(Input{quantization, {quantization, state_->tiles.kernels()}});
  return layer;
}

const Quantization* Layer::input() const { return input_ ? &input_->quantization : nullptr; }

void Layer::run(Int8View x, MatrixView<Half> output, int threads) const {
  state_->run(engine::Activations(x), output, threads);
}

void Layer::run(HalfView x, MatrixView<Half> output, int threads) const {
  if (!input_) {
    fail_at({"", "x"}, Status::invalid_tensor_ini_match,
            "expected int8, found float16, and this layer was given no input_scale to quantise it");
  }
  state_->run({x, input_->scaling}, output, threads);
}

void Layer::read_weight(MatrixView<std::int8_t> dense) const {
  detail::check_shape("dense", dense.rows(), dense.cols(), n(), k());
  state_->tiles.read(dense, state_->default_threads);
}

Index Layer::n() const { return state_->tiles.grid().n(); }
Index Layer::k() const { return state_->tiles.grid().k(); }

bool Layer::strict() const { return state_->strict; }

Index Layer::size_in_bytes() const {
  return state_->tiles.size_in_bytes() +
         static_cast<Index>(state_->columns.size() * sizeof(kernels::Columns));
}

}  // namespace linsparse
