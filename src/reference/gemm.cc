#include "reference/gemm.h"

// Eigen's GEMM has the same symbols under every -march but packs its operands differently, so a
// linker that mixed ours with a consumer's would give wrong sums. Ours gets its own namespace.
#define Eigen linsparse_eigen
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

namespace linsparse::reference {
namespace {

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

RowMajor<std::int32_t> widen(Int8View values) {
  RowMajor<std::int32_t> wide(values.rows(), values.cols());
  for (Index row = 0; row < values.rows(); ++row) {
    for (Index col = 0; col < values.cols(); ++col) wide(row, col) = values(row, col);
  }
  return wide;
}

}  // namespace

std::vector<std::int32_t> dot_products(Int8View x, Int8View dense) {
  std::vector<std::int32_t> dots(x.rows() * dense.rows());
  Eigen::Map<RowMajor<std::int32_t>> product(dots.data(), x.rows(), dense.rows());
  const RowMajor<std::int32_t> wide_x = widen(x);
  // A band of rows at a time, so that a large weight is never held as int32.
  constexpr Index kBand = 256;
  for (Index row = 0; row < dense.rows(); row += kBand) {
    const Index rows = std::min(kBand, dense.rows() - row);
    product.middleCols(row, rows).noalias() =
        wide_x * widen(dense.block(row, 0, rows, dense.cols())).transpose();
  }
  return dots;
}

}  // namespace linsparse::reference
