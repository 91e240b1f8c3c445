// Comparing a backend's output with the expected one, and saying where they differ.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/matrix.h"
#include "linsparse/options.h"
#include "linsparse/shape.h"

namespace linsparse {

using HalfView = MatrixView<const Half>;
using Int32View = MatrixView<const std::int32_t>;

/// Whether two matrices have the same shape and bits. Under Eigen's `==`, −0 equals 0, and a NaN
/// does not equal itself.
bool same_bits(HalfView a, HalfView b);
bool same_bits(Int8View a, Int8View b);
bool same_bits(Int32View a, Int32View b);

/// When a value `a` is near enough to the expected `g`. Under every kind but `exact`, −0 equals 0,
/// and any NaN equals any other. An infinity or a NaN against anything else always fails.
struct Tolerance {
  enum class Kind {
    exact,    ///< The same bits.
    ulp,      ///< At most `steps` values of its type apart.
    atb,      ///< The vendor's criterion: |a − g| ≤ 2⁻⁸ · max(1, |g|).
    atb_old,  ///< Its older one: |a − g| ≤ 0.001 + 0.001 · |g|, for at least 99.9 % of elements.
  };
  Kind kind = Kind::exact;
  int steps = 0;  ///< For `ulp`: 0 … 65535.
};

/// Reads "exact", "ulp:N", "atb" or "atb-old", and throws for anything else.
Tolerance parse_tolerance(std::string_view name);
std::string to_string(const Tolerance& tolerance);

/// An element outside the tolerance.
struct Mismatch {
  /// The `steps` where `not_finite` is set. No two finite float16 values are so far apart.
  static constexpr int kNotFinite = 65534;

  Index row = 0;
  Index col = 0;
  std::int32_t actual = 0;  ///< A float16's bits, or an integer's value.
  std::int32_t expected = 0;
  std::int64_t steps = 0;   ///< How many values apart they are; 0 for −0 and 0, or for two NaNs.
  bool not_finite = false;  ///< An infinity or a NaN against something else.
};

/// A range of distances in steps, which starts after the one before it.
struct StepRange {
  int most;
  std::string_view label;
};

inline constexpr std::array<StepRange, 7> kStepRanges{{{0, "0"},
                                                       {1, "1"},
                                                       {2, "2"},
                                                       {16, "3-16"},
                                                       {256, "17-256"},
                                                       {Mismatch::kNotFinite - 1, "over 256"},
                                                       {Mismatch::kNotFinite, "inf or NaN"}}};

/// Where mismatches fall: at most 16 lines of 64 cells. A cell's sides are powers of two, so they
/// line up with a kernel's tiles.
struct MismatchMap {
  Index cell_rows = 1;
  Index cell_cols = 1;
  /// A character a cell: `.` for no mismatch, `x` up to half, `X` over half, `#` all.
  std::vector<std::string> lines;
};

struct Comparison {
  enum class Type { float16, int8, int32 };

  Tolerance tolerance;
  /// `[rows, cols]`. If the rows were flattened from more dimensions, put those here, and positions
  /// are reported in them.
  Shape shape;
  bool passed = true;
  Index elements = 0;
  Index differing = 0;   ///< Elements whose bits differ.
  Index mismatches = 0;  ///< Those of them outside the tolerance.
  /// The differing elements in each of `kStepRanges`.
  std::array<Index, kStepRanges.size()> histogram{};
  std::vector<Mismatch> first;  ///< Up to five, in row-major order.
  std::vector<Mismatch> worst;  ///< Up to five, most steps first.
  MismatchMap map;              ///< Without lines if there is no mismatch.
  /// Under `atb` only: |mean((a − g) / max(1, |g|))|, with infinities and NaNs left out of the sum.
  /// ATB shows it beside 2⁻¹⁰, and like us does not enforce that.
  double error_balance = 0;
  Type type = Type::float16;
};

/// Throws if the shapes differ or are empty. Of the options, only `threads` applies.
Comparison compare(HalfView actual, HalfView expected, const Tolerance& tolerance = {},
                   const Options& options = {});
Comparison compare(Int8View actual, Int8View expected, const Tolerance& tolerance = {},
                   const Options& options = {});
Comparison compare(Int32View actual, Int32View expected, const Tolerance& tolerance = {},
                   const Options& options = {});

std::string_view name(Comparison::Type type);

/// A mismatch's index in `comparison.shape`.
Shape position(const Comparison& comparison, const Mismatch& mismatch);

/// One line, such as "12 of 2048 elements differ".
std::string summary(const Comparison& comparison);

/// The summary, the histogram, the first and worst mismatches and the map, as lines of text.
std::string report(const Comparison& comparison);

}  // namespace linsparse
