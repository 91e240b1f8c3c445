#include "linsparse/layer.h"

#include <vector>

#include "engine/driver.h"
#include "engine/prepared_tiles.h"
#include "format/checks.h"

namespace linsparse {

struct Layer::State {
  State(const CompressedView& weight, Bias bias, DeqScales deq_scale, const Options& options)
      : tiles(engine::DecodedTiles(weight, options), options.threads),
        epilogue(tiles.kernels(), options.numerics),
        threads(options.threads),
        strict(options.strict) {
    columns.reserve(tiles.grid().strips());
    for (Index strip = 0; strip < tiles.grid().strips(); ++strip) {
      columns.push_back(engine::strip_columns(strip, weight.n, bias, deq_scale, options.numerics));
    }
  }

  engine::PreparedTiles tiles;
  std::vector<kernels::Columns> columns;
  engine::Epilogue epilogue;
  int threads;
  bool strict;
};

Layer::Layer(const CompressedView& weight, Bias bias, DeqScales deq_scale, const Options& options) {
  check_weight_shape(weight.n, weight.k, options.strict);
  check_columns(bias, deq_scale, weight.n, options.numerics);
  state_ = std::make_shared<const State>(weight, bias, deq_scale, options);
}

void Layer::run(Int8View x, MatrixView<Half> output) const {
  check_product(x, n(), k(), output, state_->strict);
  engine::multiply(x, state_->tiles, state_->threads, [&](const engine::StripSums& sums) {
    state_->epilogue.write(sums, state_->columns[sums.strip], output);
  });
}

Index Layer::n() const { return state_->tiles.grid().n(); }
Index Layer::k() const { return state_->tiles.grid().k(); }

bool Layer::strict() const { return state_->strict; }

Index Layer::size_in_bytes() const {
  return state_->tiles.size_in_bytes() +
         static_cast<Index>(state_->columns.size() * sizeof(kernels::Columns));
}

}  // namespace linsparse
