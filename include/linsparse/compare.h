// Comparing a backend's output with the expected one, and saying where they differ.
#pragma once

#include <cstdint>
#include <optional>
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
    ulp,      ///< At most `ulps` apart. One ULP is the step to the type's next value.
    atb,      ///< The vendor's criterion: |a − g| ≤ 2⁻⁸ · max(1, |g|).
    atb_old,  ///< Its older one: |a − g| ≤ 0.001 + 0.001 · |g|, for at least 99.9 % of elements.
  };
  Kind kind = Kind::exact;
  int ulps = 0;  ///< For `ulp`: 0 … 65535.
};

/// Reads "exact", "ulp:N", "atb" or "atb-old", and throws for anything else.
Tolerance parse_tolerance(std::string_view name);
std::string to_string(const Tolerance& tolerance);

/// An element outside the tolerance.
struct Mismatch {
  Index row = 0;
  Index col = 0;
  std::int32_t actual = 0;  ///< A float16's bits, or an integer's value.
  std::int32_t expected = 0;
  /// The distance: 0 between −0 and 0, or between two NaNs. None between an infinity or a NaN and
  /// anything else.
  std::optional<std::int64_t> ulps;
};

struct Comparison {
  enum class Type { float16, int8, int32 };

  /// The number of differing elements whose distance lies in a range, such as "3-16" ULP.
  struct Bin {
    std::string_view range;
    Index count = 0;
  };

  /// A picture of where the mismatches are, of at most 16 lines of 64 cells. A cell's sides are
  /// powers of two, so that cells line up with a kernel's tiles.
  struct Map {
    Index cell_rows = 1;
    Index cell_cols = 1;
    /// A character for each cell: `.` for no mismatch, `x` up to half, `X` over half, `#` all.
    std::vector<std::string> lines;
  };

  Type type = Type::float16;
  Tolerance tolerance;
  /// `[rows, cols]`. If the rows were flattened from more dimensions, put those here, and positions
  /// are reported in them.
  Shape shape;
  bool passed = true;
  Index elements = 0;
  Index differing = 0;          ///< Elements whose bits differ.
  Index mismatches = 0;         ///< Those of them outside the tolerance.
  std::vector<Bin> histogram;   ///< Nearest first, without empty bins.
  std::vector<Mismatch> first;  ///< Up to five, in row-major order.
  std::vector<Mismatch> worst;  ///< Up to five, furthest first.
  Map map;                      ///< Has no lines if there is no mismatch.
  /// Under `atb` only: |mean((a − g) / max(1, |g|))|, with infinities and NaNs left out of the sum.
  /// ATB shows it beside 2⁻¹⁰, and like us does not enforce that.
  double error_balance = 0;
  /// If it failed, but the values agree when read in another order: which order, such as "the
  /// actual tensor is transposed". Otherwise empty.
  std::string other_layout;
};

/// Throws if the shapes differ or are empty.
Comparison compare(HalfView actual, HalfView expected, const Tolerance& tolerance = {});
Comparison compare(Int8View actual, Int8View expected, const Tolerance& tolerance = {});
Comparison compare(Int32View actual, Int32View expected, const Tolerance& tolerance = {});

/// One line, such as "12 of 2048 elements differ".
std::string summary(const Comparison& comparison);

/// The summary, the histogram, the first and worst mismatches and the map, as lines of text.
std::string report(const Comparison& comparison);

}  // namespace linsparse
