#include "format/checks.h"
#include "linsparse/reference.h"
#include "support/float_mode.h"
#include "support/parallel.h"

namespace linsparse::reference {

void half_linear(MatrixView<const Half> x, MatrixView<const Half> dense, Span<const Half> bias,
                 MatrixView<Half> output, int threads) {
  const Index n = dense.rows();
  const Index k = detail::checked_cols("weight", n, dense.cols());
  check_half_product(x, n, k, output);
  check_bias_size(bias.size(), n);
  const Index outputs = x.rows() * n;
  threads = thread_count(threads, outputs, static_cast<double>(outputs) * static_cast<double>(k));
  parallel_for_runs(outputs, threads, [&](Index position, int /*worker*/) {
    const Index i = position / n;
    const Index j = position % n;
    const DefaultFloatMode float_mode;
    float sum = 0;
    for (Index c = 0; c < k; ++c)
      sum += static_cast<float>(x(i, c)) * static_cast<float>(dense(j, c));
    if (!bias.empty()) sum += static_cast<float>(bias[j]);
    output(i, j) =
        from_bits(round_to_half(Eigen::numext::bit_cast<std::uint32_t>(sum), Overflow::infinity));
  });
}

}  // namespace linsparse::reference
