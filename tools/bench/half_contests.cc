// The float16 layer's contests.
#include <cstring>
#include <stdexcept>

#include "contests.h"
#include "machine.h"
#include "timing.h"

namespace linsparse::bench {
namespace {

/// Small whole numbers. Their sums are exact in float32, so any order of summation must agree.
struct HalfOperands {
  explicit HalfOperands(const Arena& arena)
      : dense(arena.weights.dense.cast<Half>()),
        x(random_matrix(arena.m, dense.cols(), Distribution::lowbit, 1).cast<Half>()),
        output(arena.m, dense.rows()),
        layer(HalfLayer::from_dense(dense)) {}

  void run() { layer.run(x, output, /*threads=*/1); }

  HalfMatrix dense;
  HalfMatrix x;
  HalfMatrix output;
  HalfLayer layer;
};

}  // namespace

void half_layer_against_memory(const Arena& arena) {
  HalfOperands o(arena);
  const Index size = o.layer.size_in_bytes();
  const HugeBuffer memory(size);
  std::memset(memory.data(), 1, size);
  const Times times = compete(
      arena.state, [&] { o.run(); }, [&] { read_memory(memory.data(), size); });
  if (!same_bits(o.output, reference::half_linear(o.x, o.dense))) {
    throw std::runtime_error("results disagree: our output and the reference's");
  }
  arena.state.counters["gb_per_s"] = static_cast<double>(size) / times.ours / 1e9;
}

void half_layer_against_onednn(const Arena& arena) {
  HalfOperands o(arena);
  const Matrix<float> x = o.x.cast<float>();
  const Matrix<float> dense = o.dense.cast<float>();
  OneDnnFloat peer(x, dense);
  compete(
      arena.state, [&] { o.run(); }, [&] { peer.multiply(); });
  const HalfMatrix expected =
      Eigen::Map<const Matrix<float>>(peer.sums(), x.rows(), dense.rows()).cast<Half>();
  if (!same_bits(o.output, expected)) throw std::runtime_error("results disagree: oneDNN's sums");
}

}  // namespace linsparse::bench
