// The operations that work on each row by itself.
#include <algorithm>
#include <cmath>

#include "support/arithmetic.h"
#include "support/float_mode.h"
#include "support/parallel.h"
#include "transformer/dispatch.h"

namespace linsparse::transformer {
namespace {

constexpr double kNanosecondsPerValue = 0.2;
constexpr Index kValuesPerTask = 1 << 15;

/// Calls `body(row)` for each of x's rows.
template <class Body>
void for_each_row(HalfView x, const Options& options, const Body& body) {
  const Index run = ceil_div(kValuesPerTask, std::max<Index>(x.cols(), 1));
  const Index tasks = ceil_div(x.rows(), run);
  const double nanoseconds = kNanosecondsPerValue * static_cast<double>(x.rows() * x.cols());
  parallel_for(tasks, thread_count(options.threads, tasks, nanoseconds), [&](Index task, int) {
    const DefaultFloatMode mode;
    for (Index row = task * run; row < std::min(x.rows(), (task + 1) * run); ++row) body(row);
  });
}

bool same_shape(HalfView a, HalfView b) { return a.rows() == b.rows() && a.cols() == b.cols(); }

}  // namespace

void rms_norm(HalfView x, const Norm& norm, MatrixView<Half> y, const Options& options) {
  const Index cols = x.cols();
  check_shape(norm.weight.size() == cols, "weight", "one value for each column of x");
  check_shape(norm.bias.empty() || norm.bias.size() == cols, "bias", "the weight's shape");
  check_shape(same_shape(x, y), "y", "x's shape");
  const Kernels& kernels = select_kernels(options);
  for_each_row(x, options, [&](Index row) {
    const double sum = kernels.sum_squares(bits(&x(row, 0)), cols);
    const double factor = 1 / std::sqrt(sum / static_cast<double>(cols) + norm.epsilon);
    kernels.normalize(bits(&x(row, 0)), static_cast<float>(factor), bits(norm.weight.data()),
                      norm.bias.empty() ? nullptr : bits(norm.bias.data()),
                      norm.runtime == Runtime::vllm, cols, bits(&y(row, 0)));
  });
}

void activate(Activation activation, HalfView x, HalfView factors, MatrixView<Half> y,
              const Options& options) {
  check_shape(factors.rows() == 0 || same_shape(x, factors), "factors", "x's shape");
  check_shape(same_shape(x, y), "y", "x's shape");
  const Kernels& kernels = select_kernels(options);
  const auto kernel = activation == Activation::silu ? kernels.silu : kernels.sigmoid;
  for_each_row(x, options, [&](Index row) {
    kernel(bits(&x(row, 0)), factors.rows() == 0 ? nullptr : bits(&factors(row, 0)), x.cols(),
           bits(&y(row, 0)));
  });
}

void rotate(HalfView x, Index heads, HalfView cosines, HalfView sines, MatrixView<Half> y,
            const Options& options) {
  const Index turned = cosines.cols();
  const Index period = heads * cosines.rows();
  check_shape(period > 0 && x.rows() % period == 0, "cosines", "a row for each token of x");
  check_shape(turned % 2 == 0 && turned <= x.cols(), "cosines", "an even width, at most x's");
  check_shape(same_shape(cosines, sines), "sines", "the cosines' shape");
  check_shape(same_shape(x, y), "y", "x's shape");
  const Kernels& kernels = select_kernels(options);
  for_each_row(x, options, [&](Index row) {
    const Index token = row % period / heads;
    const Half* const source = &x(row, 0);
    kernels.rotate(bits(source), bits(&cosines(token, 0)), bits(&sines(token, 0)), turned / 2,
                   bits(&y(row, 0)));
    if (x.data() != y.data()) std::copy(source + turned, source + x.cols(), &y(row, 0) + turned);
  });
}

void add(HalfView a, HalfView b, MatrixView<Half> y, const Options& options) {
  check_shape(same_shape(a, b) && same_shape(a, y), "b and y", "a's shape");
  const Kernels& kernels = select_kernels(options);
  for_each_row(a, options, [&](Index row) {
    kernels.add(bits(&a(row, 0)), bits(&b(row, 0)), a.cols(), bits(&y(row, 0)));
  });
}

bool is_finite(HalfView x) {
  constexpr std::int16_t kExponentBits = 0x7C00;
  std::int16_t highest = 0;
  for (Index row = 0; row < x.rows(); ++row) {
    const std::uint16_t* const values = bits(&x(row, 0));
    for (Index col = 0; col < x.cols(); ++col) {
      highest = std::max(highest, static_cast<std::int16_t>(values[col] & kExponentBits));
    }
  }
  return highest != kExponentBits;
}

}  // namespace linsparse::transformer
