#include "testing/judge.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "format/checks.h"
#include "linsparse/blocks.h"
#include "linsparse/decompress.h"
#include "reference/arithmetic.h"
#include "support/arithmetic.h"
#include "support/copy.h"
#include "support/float_mode.h"
#include "support/matrix_layout.h"
#include "support/parallel.h"
#include "testing/arguments.h"
#include "testing/comparing.h"

namespace linsparse::testing {
namespace {

constexpr Index kOutputsPerTask = 1 << 14;

/// The settings that can change an output. Few outputs depend on them all, so `identify` tries
/// only one of the combinations that must agree.
enum Reach { scale_bits_only, accumulator_too, every_setting };
constexpr int kReaches = 3;

Reach reach_of(std::int64_t sum, std::uint64_t word) {
  constexpr double kWellBelowOverflow = 65000;
  const DeqScaleFields scale = read_deq_scale(word);
  const double size = std::fabs(static_cast<double>(sum));
  const bool is_ordinary = scale.shift == 0 && size <= INT32_MAX &&
                           size * std::fabs(scale.multiplier) < kWellBelowOverflow;
  if (!is_ordinary) return every_setting;
  return size <= 0x1p16 ? scale_bits_only : accumulator_too;
}

/// The position in `all_numerics()` of the combination that is tried in place of this one.
std::size_t stand_in(Numerics numerics, int reach) {
  if (reach == scale_bits_only) numerics.accumulator = Accumulator::float32;
  if (reach != every_setting) numerics = {Model::ieee, numerics.scale_bits, numerics.accumulator};
  return std::find(all_numerics().begin(), all_numerics().end(), numerics) - all_numerics().begin();
}

bool refuses(const Numerics& numerics, DeqScales deq_scale) {
  try {
    check_deq_scales(deq_scale, numerics);
    return false;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

std::vector<std::int8_t> decode(const CompressedView& weight, int threads) {
  check_index(weight);  // Before allocating for an n that may be wrong.
  std::vector<std::int8_t> values(weight.n * weight.k);
  const MatrixView<std::int8_t> dense(values.data(), weight.n, weight.k);
  try {
    reference::decompress(weight, dense, threads);
  } catch (const Error& error) {
    // The fast decoder refuses the same bytes, and says more about why.
    if (error.block()) decompress(weight, dense, {{}, false, threads, {}});
    throw;
  }
  return values;
}

Judge::Judge(Index m, Index n, Bias bias, DeqScales deq_scale, const Options& options)
    : m_(m),
      n_(detail::checked_cols("output", m, n)),
      bias_(bias),
      deq_scale_(deq_scale),
      options_(options) {
  check_columns(bias, deq_scale, n, {Model::ieee});  // This model takes any word.
}

Judge::Judge(Int8View x, const CompressedView& weight, Bias bias, DeqScales deq_scale,
             const Options& options)
    : Judge(x.rows(), weight.n, bias, deq_scale, options) {
  check_weight(weight, options.strict);
  decoded_ = decode(weight, options.threads);
  multiply(x, {decoded_.data(), weight.n, weight.k});
}

Judge::Judge(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale, const Options& options)
    : Judge(x.rows(), dense.rows(), bias, deq_scale, options) {
  multiply(x, dense);
}

Judge::Judge(Int32View dots, Bias bias, DeqScales deq_scale, const Options& options)
    : Judge(dots.rows(), dots.cols(), bias, deq_scale, options) {
  dots_ = Buffer<std::int32_t>(m_ * n_);
  copy_matrix(dots, MatrixView<std::int32_t>(dots_.data(), m_, n_));
}

void Judge::multiply(Int8View x, Int8View dense) {
  check_x(x, n_, dense.cols(), options_.strict);
  x_ = x;
  dense_ = dense;
  dots_ = Buffer<std::int32_t>(m_ * n_);
  reference::accumulate(x, dense, {}, {dots_.data(), m_, n_}, {}, options_.threads);
}

int Judge::threads() const {
  return thread_count(options_.threads, ceil_div(m_ * n_, kOutputsPerTask),
                      10.0 * static_cast<double>(m_ * n_));
}

/// Calls `visit(row, column, dot product, bias, worker)`.
template <class Visit>
void Judge::for_each_output(int threads, Visit visit) const {
  parallel_for(ceil_div(m_ * n_, kOutputsPerTask), threads, [&](Index task, int worker) {
    const DefaultFloatMode mode;
    for (Index i = task * kOutputsPerTask; i < std::min(m_ * n_, (task + 1) * kOutputsPerTask);
         ++i) {
      visit(i / n_, i % n_, dots_.data()[i], bias_.empty() ? 0 : bias_[i % n_], worker);
    }
  });
}

void Judge::fill_expected(MatrixView<Half> output, const Numerics& numerics) const {
  detail::check_shape("output", output.rows(), output.cols(), m_, n_);
  check_deq_scales(deq_scale_, numerics);
  for_each_output(
      threads(), [&](Index i, Index j, std::int32_t dot, std::int32_t bias, int /*worker*/) {
        output(i, j) = from_bits(reference::output_bits(dot, bias, deq_scale_[j], numerics));
      });
}

Comparison Judge::compare(HalfView actual, const Tolerance& tolerance,
                          const Numerics& numerics) const {
  std::vector<Half> values(m_ * n_);
  const MatrixView<Half> expected(values.data(), m_, n_);
  fill_expected(expected, numerics);
  return compare_elements<Half>(actual, expected, tolerance);
}

Verdict Judge::identify(HalfView actual) const {
  check_actual_shape(actual, m_, n_);
  Verdict verdict = count_mismatches(actual);
  if (verdict.exact().empty()) verdict.other_layout = other_layout(flatten(actual));
  return verdict;
}

Verdict Judge::count_mismatches(HalfView actual) const {
  const std::vector<Numerics>& all = all_numerics();
  std::array<std::vector<std::size_t>, kReaches> tried;
  for (int reach = 0; reach < kReaches; ++reach) {
    for (std::size_t c = 0; c < all.size(); ++c) {
      if (stand_in(all[c], reach) == c) tried[reach].push_back(c);
    }
  }

  // For each worker, the mismatches by reach and combination.
  std::vector<std::vector<Index>> counts(threads(), std::vector<Index>(kReaches * all.size()));
  for_each_output(static_cast<int>(counts.size()), [&](Index i, Index j, std::int32_t dot,
                                                       std::int32_t bias, int worker) {
    const Reach reach = reach_of(std::int64_t{dot} + bias, deq_scale_[j]);
    for (const std::size_t c : tried[reach]) {
      counts[worker][reach * all.size() + c] +=
          reference::output_bits(dot, bias, deq_scale_[j], all[c]) != to_bits(actual(i, j));
    }
  });

  Verdict verdict{m_ * n_, {}, {}};
  for (const Numerics& numerics : all) {
    Candidate& candidate = verdict.candidates.emplace_back(Candidate{numerics});
    if (refuses(numerics, deq_scale_)) {
      candidate.untested = verdict.outputs;
      continue;
    }
    for (int reach = 0; reach < kReaches; ++reach) {
      const std::size_t slot = reach * all.size() + stand_in(numerics, reach);
      for (const std::vector<Index>& count : counts) candidate.mismatches += count[slot];
    }
  }
  return verdict;
}

}  // namespace linsparse::testing
