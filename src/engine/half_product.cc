#include "engine/half_product.h"

#include <algorithm>
#include <atomic>

#include "engine/plan.h"
#include "support/copy.h"
#include "support/float_mode.h"
#include "support/parallel.h"
#include "support/scratch.h"

namespace linsparse::engine {
namespace {

using format::kBlockCols;
using kernels::kSumStride;

constexpr double kNanosecondsPerWeight = 0.04;
constexpr double kNanosecondsPerProduct = 0.008;
constexpr double kNanosecondsPerWidening = 0.2;
constexpr Index kBandValues = Index{2} << 20;
/// Each band reads the weight again, which takes about as long as multiplying 8 rows.
constexpr Index kFewestBandRows = 96;

template <class T>
auto* bits_of(T* halves) {
  using Bits = std::conditional_t<std::is_const_v<T>, const std::uint16_t, std::uint16_t>;
  return reinterpret_cast<Bits*>(halves);
}

/// x in float32: for each 256 columns, all rows back to back.
Buffer<float> widen(MatrixView<const Half> x, const kernels::HalfMultiplier& multiplier,
                    int threads) {
  Buffer<float> values(x.rows() * round_up(x.cols(), kBlockCols));
  threads = thread_count(threads, x.rows(),
                         static_cast<double>(x.rows() * x.cols()) * kNanosecondsPerWidening);
  parallel_for_runs(x.rows(), threads, [&](Index row, int /*worker*/) {
    const DefaultFloatMode float_mode;
    for (Index col = 0; col < x.cols(); col += kBlockCols) {
      const Index cols = std::min<Index>(kBlockCols, x.cols() - col);
      const Half* source = &x(row, col);
      std::uint16_t copy[kBlockCols];
      if (x.col_stride() != 1) {
        copy_matrix(x.block(row, col, 1, cols),
                    MatrixView<Half>(reinterpret_cast<Half*>(copy), 1, cols));
      }
      multiplier.widen(x.col_stride() == 1 ? bits_of(source) : copy, static_cast<int>(cols),
                       values.data() + col * x.rows() + row * kBlockCols);
    }
  });
  return values;
}

/// Rounds a strip's sums into `target`, and returns whether all results are finite.
bool finish(const kernels::HalfMultiplier& multiplier, const float* sums, const float* bias,
            MatrixView<Half> target) {
  const auto cols = static_cast<int>(target.cols());
  bool is_finite = true;
  for (Index row = 0; row < target.rows(); ++row, sums += kSumStride) {
    if (target.col_stride() == 1) {
      is_finite &= multiplier.finish(sums, bias, cols, bits_of(&target(row, 0)));
    } else {
      Half halves[kSumStride];
      is_finite &= multiplier.finish(sums, bias, cols, bits_of(halves));
      copy_matrix(MatrixView<Half>(halves, 1, cols), target.block(row, 0, 1, cols));
    }
  }
  return is_finite;
}

bool multiply_band(MatrixView<const Half> x, const HalfPanels& weights, const float* bias,
                   MatrixView<Half> output, int requested_threads) {
  const format::Grid& grid = weights.grid();
  const kernels::HalfMultiplier& multiplier = weights.multiplier();
  const double nanoseconds =
      static_cast<double>(grid.n() * grid.k()) *
      (kNanosecondsPerWeight + static_cast<double>(x.rows()) * kNanosecondsPerProduct);
  const int threads = thread_count(requested_threads, grid.strips() * x.rows(), nanoseconds);
  const Plan plan(grid, x.rows(), threads, Plan::Sums::floating);
  const Buffer<float> wide_x = widen(x, multiplier, threads);

  PerWorker<float> all_sums(threads, Index{plan.rows_per_task()} * kSumStride);
  std::atomic<bool> is_finite{true};
  parallel_for(plan.tasks(), threads, [&](Index number, int worker) {
    const Task task = plan.task(number);
    const DefaultFloatMode float_mode;
    float* const sums = all_sums[worker];
    std::fill_n(sums, task.rows * kSumStride, 0.0F);
    for (Index col = 0; col < grid.k(); col += kBlockCols) {
      multiplier.multiply(weights.tile(task.strip, col),
                          wide_x.data() + col * x.rows() + task.first_row * kBlockCols, task.rows,
                          sums);
    }
    const Index first = task.strip * kSumStride;
    const Index count = std::min<Index>(kSumStride, grid.n() - first);
    if (!finish(multiplier, sums, bias + first,
                output.block(task.first_row, first, task.rows, count))) {
      is_finite = false;
    }
  });
  return is_finite;
}

}  // namespace

bool multiply(MatrixView<const Half> x, const HalfPanels& weights, const float* bias,
              MatrixView<Half> output, int threads) {
  const Index most_rows = std::max(kFewestBandRows, kBandValues / round_up(x.cols(), kBlockCols));
  bool is_finite = true;
  for_each_band(x.rows(), most_rows, [&](Index first_row, Index rows) {
    is_finite &= multiply_band(x.block(first_row, 0, rows, x.cols()), weights, bias,
                               output.block(first_row, 0, rows, output.cols()), threads);
  });
  return is_finite;
}

}  // namespace linsparse::engine
