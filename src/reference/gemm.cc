#include "reference/gemm.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/parallel.h"

// Eigen's GEMM has the same symbols under every -march but packs its operands differently, so a
// linker that mixed ours with a consumer's would give wrong sums. Ours gets its own namespace.
#define Eigen linsparse_eigen
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

namespace linsparse::reference {
namespace {

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A task's share of the result. Even at the largest k it ends soon, so a call can be interrupted.
constexpr Index kTileRows = 256;
constexpr Index kTileCols = 128;

/// Eigen multiplies floats many times faster than integers. A product is at most 2¹⁴ in size, so
/// every sum of this many is an integer that float32 holds exactly, in any order and rounding mode.
constexpr Index kExactDepth = 512;
static_assert(kExactDepth << 14 <= 1 << 24);

RowMajor<float> widen(Int8View values) {
  RowMajor<float> wide(values.rows(), values.cols());
  for (Index row = 0; row < values.rows(); ++row) {
    for (Index col = 0; col < values.cols(); ++col) wide(row, col) = values(row, col);
  }
  return wide;
}

RowMajor<std::int32_t> dot_products(Int8View x, Int8View dense) {
  RowMajor<std::int32_t> dots = RowMajor<std::int32_t>::Zero(x.rows(), dense.rows());
  for (Index first = 0; first < x.cols(); first += kExactDepth) {
    const Index depth = std::min(kExactDepth, x.cols() - first);
    const RowMajor<float> part = widen(x.block(0, first, x.rows(), depth)) *
                                 widen(dense.block(0, first, dense.rows(), depth)).transpose();
    dots += part.cast<std::int32_t>();
  }
  return dots;
}

}  // namespace

void for_each_dot(Int8View x, Int8View dense, int threads, const UseDot& use) {
  const Index m = x.rows();
  const Index n = dense.rows();
  const Index k = x.cols();
  const Index across = ceil_div(n, kTileCols);
  const Index tiles = ceil_div(m, kTileRows) * across;
  const double nanoseconds = static_cast<double>(n * k) * (0.3 + 0.05 * static_cast<double>(m));
  parallel_for(tiles, thread_count(threads, tiles, nanoseconds), [&](Index tile, int /*worker*/) {
    const Index top = tile / across * kTileRows;
    const Index left = tile % across * kTileCols;
    const RowMajor<std::int32_t> dots =
        dot_products(x.block(top, 0, std::min(kTileRows, m - top), k),
                     dense.block(left, 0, std::min(kTileCols, n - left), k));
    for (Index i = 0; i < dots.rows(); ++i) {
      for (Index j = 0; j < dots.cols(); ++j) use(top + i, left + j, dots(i, j));
    }
  });
}

}  // namespace linsparse::reference
