// The one-shot call, and its two halves.
#include "linsparse/linear_sparse.h"

#include <algorithm>

#include "engine/decoded_tiles.h"
#include "engine/driver.h"
#include "format/checks.h"
#include "linsparse/stages.h"
#include "support/copy.h"
#include "support/parallel.h"

namespace linsparse {
namespace {

template <class T>
void run_once(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
              MatrixView<T> output, const Options& options) {
  check_product(x, weight.n, weight.k, output, options.strict);
  check_columns(bias, deq_scale, weight.n, options.numerics);
  const engine::DecodedTiles tiles(weight, options);
  const engine::Epilogue epilogue(tiles.kernels(), options.numerics, weight.k);
  engine::multiply(
      engine::Activations(x), tiles, options.threads, [&](const engine::StripSums& sums) {
        epilogue.write(
            sums, engine::strip_columns(sums.strip, weight.n, bias, deq_scale, options.numerics),
            output);
      });
}

}  // namespace

void linear_sparse(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
                   MatrixView<Half> output, const Options& options) {
  run_once(x, weight, bias, deq_scale, output, options);
}

void accumulate(Int8View x, const CompressedView& weight, Bias bias,
                MatrixView<std::int32_t> accumulators, const Options& options) {
  run_once(x, weight, bias, make_deq_scale(1), accumulators, options);
}

void dequantize(MatrixView<const std::int32_t> sums, Bias bias, DeqScales deq_scale,
                MatrixView<Half> output, const Options& options) {
  using kernels::kSumStride;
  constexpr Index kRows = 32;
  constexpr double kNanosecondsPerValue = 0.5;
  const Index m = sums.rows();
  const Index n = detail::checked_cols("accumulators", m, sums.cols());
  detail::check_shape("output", output.rows(), output.cols(), m, n);
  check_columns(bias, deq_scale, n, options.numerics);

  const engine::Epilogue epilogue(kernels::select(options), options.numerics,
                                  engine::Epilogue::kAnyK);
  const Index strips = ceil_div(n, kSumStride);
  const Index tasks = ceil_div(m, kRows) * strips;
  const int threads =
      thread_count(options.threads, tasks, static_cast<double>(m * n) * kNanosecondsPerValue);
  parallel_for_runs(tasks, threads, [&](Index task, int /*worker*/) {
    const Index strip = task % strips;
    const Index first_row = task / strips * kRows;
    const Index rows = std::min(kRows, m - first_row);
    const kernels::Columns columns =
        engine::strip_columns(strip, n, bias, deq_scale, options.numerics);
    alignas(64) std::int32_t values[kRows * kSumStride];
    if (columns.count < kSumStride) std::fill_n(values, rows * kSumStride, 0);
    copy_matrix(sums.block(first_row, strip * kSumStride, rows, columns.count),
                MatrixView<std::int32_t>(values, rows, kSumStride));
    epilogue.write({strip, first_row, static_cast<int>(rows), values}, columns, output);
  });
}

}  // namespace linsparse
