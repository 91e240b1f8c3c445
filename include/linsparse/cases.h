// Edge cases for testing your own kernel (docs/testing.md). A case's name and a seed
// give the same bytes on every platform.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/compare.h"
#include "linsparse/compress.h"
#include "linsparse/generate.h"
#include "linsparse/identify.h"
#include "linsparse/reference.h"

namespace linsparse {

/// The inputs of one call. Matrices are row-major. One that you fill in yourself needs m, n, k, x,
/// the scales, and the weight in either form.
struct Case {
  std::string name;
  std::string covers;  ///< The mistake that it would reveal.
  Shape x_shape;       ///< `[m, k]`, or of rank 3 with m rows in all.
  Index m = 0;
  Index n = 0;
  Index k = 0;
  std::vector<std::int8_t> x;
  std::vector<std::int8_t> weight;  ///< Compressed.
  std::vector<std::int8_t> index;
  std::vector<std::int32_t> bias;
  std::vector<std::uint64_t> deq_scale;
  std::vector<std::int8_t> dense;  ///< The `[n, k]` weight, for a backend without a decoder.
  Mode mode = Mode::low;
  bool encoder_exact = true;  ///< Whether compressing `dense` in `mode` gives `weight` and `index`.

  Int8View x_view() const { return {x.data(), m, k}; }
  Int8View dense_view() const { return {dense.data(), n, k}; }
  CompressedView compressed() const { return {weight, index, n, k}; }

  /// Fills `output`, which is `[m, n]`, with the right values, from the reference.
  void fill_expected(MatrixView<Half> output, const Numerics& numerics = {}) const;

  HalfMatrix expected(const Numerics& numerics = {}) const {
    return detail::filled<Half>("output", m, n,
                                [&](auto output) { fill_expected(output, numerics); });
  }
};

inline constexpr std::uint64_t kDefaultSeed = 1;

/// The suite. With `strict`, only the cases within the limits of the vendor's manual.
std::vector<std::string> case_names(bool strict = false);

/// The few cases of the strict suite whose outputs tell all of `all_numerics()` apart.
std::vector<std::string> probe_names();

/// The suite's case of this name. The seed changes its values, and never what it covers.
Case make_case(std::string_view name, std::uint64_t seed = kDefaultSeed);

/// A case of any shape, with a weight from `distribution` and x from all of int8. With
/// `strict`, throws for a case that `Options::strict` would refuse.
Case random_case(const Shape& x_shape, Index n, Distribution distribution = Distribution::bell,
                 Mode mode = Mode::low, std::uint64_t seed = kDefaultSeed, bool strict = false);

/// How a backend did on one call.
struct Finding {
  Comparison comparison;
  Verdict verdict;
  std::vector<std::string> edited_inputs = {};  ///< Such as "x". A backend must change none.

  bool passed() const { return comparison.passed && edited_inputs.empty(); }
};

/// Judges a backend's `[m, n]` output for a case under `options.numerics`.
Finding check(const Case& inputs, HalfView actual, const Tolerance& tolerance = {},
              const Options& options = {});

/// The same for a backend that could write to its inputs: `used` is the copy that it was given.
Finding check(const Case& inputs, const Case& used, HalfView actual,
              const Tolerance& tolerance = {}, const Options& options = {});

/// Any edited inputs, the comparison's report and, if any bits differ, the verdict's.
std::string report(const Finding& finding);

}  // namespace linsparse
