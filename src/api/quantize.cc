#include "linsparse/quantize.h"

#include <algorithm>

#include "engine/activations.h"
#include "format/quantization.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace linsparse {

void quantize(HalfView x, const Quantization& quantization, MatrixView<std::int8_t> output,
              const Options& options) {
  using format::kBlockCols;
  constexpr Index kRows = 8;
  constexpr double kNanosecondsPerValue = 0.1;
  check_quantization(x, quantization, output);

  const engine::InputScaling scaling(quantization, kernels::select(options));
  const Index column_blocks = ceil_div(x.cols(), kBlockCols);
  const Index tasks = ceil_div(x.rows(), kRows) * column_blocks;
  const int threads = thread_count(options.threads, tasks,
                                   static_cast<double>(x.rows() * x.cols()) * kNanosecondsPerValue);
  parallel_for_runs(tasks, threads, [&](Index task, int /*worker*/) {
    const Index row = task / column_blocks * kRows;
    const Index col = task % column_blocks * kBlockCols;
    scaling.quantize(x, row, col,
                     output.block(row, col, std::min(kRows, x.rows() - row),
                                  std::min<Index>(kBlockCols, x.cols() - col)));
  });
}

}  // namespace linsparse
