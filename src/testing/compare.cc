// One element at a time, on one thread: users must be able to check this code by reading it.
#include "linsparse/compare.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <type_traits>

#include "linsparse/interrupt.h"
#include "support/float_mode.h"
#include "support/matrix_layout.h"
#include "testing/arguments.h"
#include "testing/comparing.h"

namespace linsparse::testing {
namespace {

using Distance = std::optional<std::int64_t>;

constexpr std::size_t kMostListed = 5;
constexpr Index kMapLines = 16;
constexpr Index kMapColumns = 64;
constexpr Index kColsBetweenInterrupts = 1 << 16;

struct Range {
  std::int64_t most;
  std::string_view label;
};
constexpr std::array<Range, 6> kRanges{
    {{0, "0"}, {1, "1"}, {2, "2"}, {16, "3-16"}, {256, "17-256"}, {INT64_MAX, "over 256"}}};

std::int32_t bits_of(Half value) { return to_bits(value); }
std::int32_t bits_of(std::int32_t value) { return value; }

Distance ulps_between(std::int32_t a, std::int32_t b) { return std::abs(std::int64_t{a} - b); }

Distance ulps_between(Half a, Half b) {
  constexpr int kSign = 0x8000;
  constexpr int kInfinity = 0x7C00;
  // Without its sign, a float16's bits count the ULP from zero. NaNs come after infinity.
  const int a_size = to_bits(a) & ~kSign;
  const int b_size = to_bits(b) & ~kSign;
  if (to_bits(a) == to_bits(b) || (a_size > kInfinity && b_size > kInfinity)) return 0;
  if (a_size >= kInfinity || b_size >= kInfinity) return std::nullopt;
  const bool same_sign = (to_bits(a) & kSign) == (to_bits(b) & kSign);
  return same_sign ? std::abs(a_size - b_size) : a_size + b_size;
}

/// For two values whose bits differ. Every step is exact in double.
template <class T>
bool is_within(const Tolerance& tolerance, T actual, T expected, Distance ulps) {
  if (tolerance.kind == Tolerance::Kind::exact || !ulps) return false;
  if (tolerance.kind == Tolerance::Kind::ulp || *ulps == 0) return *ulps <= tolerance.ulps;
  const double size = std::fabs(static_cast<double>(expected));
  const double error = std::fabs(static_cast<double>(actual) - static_cast<double>(expected));
  return tolerance.kind == Tolerance::Kind::atb ? 256 * error <= std::max(1.0, size)
                                                : 1000 * error <= 1 + size;
}

double relative_error(double actual, double expected) {
  return (actual - expected) / std::max(1.0, std::fabs(expected));
}

/// The position in `kRanges`, or one past its end for an infinity or a NaN.
std::size_t range_of(Distance ulps) {
  std::size_t range = 0;
  while (range < kRanges.size() && (!ulps || *ulps > kRanges[range].most)) ++range;
  return range;
}

void list_mismatch(const Mismatch& mismatch, Comparison& result) {
  if (result.first.size() < kMostListed) result.first.push_back(mismatch);
  const auto is_worse = [](const Mismatch& a, const Mismatch& b) {
    return a.ulps.value_or(INT64_MAX) > b.ulps.value_or(INT64_MAX);
  };
  std::vector<Mismatch>& worst = result.worst;
  if (worst.size() == kMostListed && !is_worse(mismatch, worst.back())) return;
  worst.insert(std::upper_bound(worst.begin(), worst.end(), mismatch, is_worse), mismatch);
  if (worst.size() > kMostListed) worst.pop_back();
}

Index cell_side(Index size, Index most_cells) {
  Index side = 1;
  while (side * most_cells < size) side *= 2;
  return side;
}

using CellCounts = std::array<std::array<Index, kMapColumns>, kMapLines>;

void draw_map(const CellCounts& counts, Index rows, Index cols, Comparison::Map& map) {
  for (Index top = 0; top < rows; top += map.cell_rows) {
    std::string& line = map.lines.emplace_back();
    for (Index left = 0; left < cols; left += map.cell_cols) {
      const Index count = counts[top / map.cell_rows][left / map.cell_cols];
      const Index size = std::min(map.cell_rows, rows - top) * std::min(map.cell_cols, cols - left);
      line += count == 0 ? '.' : count == size ? '#' : 2 * count > size ? 'X' : 'x';
    }
  }
}

template <class T>
Comparison compare_in_any_layout(MatrixView<const T> actual, MatrixView<const T> expected,
                                 const Tolerance& tolerance) {
  Comparison result = compare_elements(actual, expected, tolerance);
  if (!result.passed) result.other_layout = other_layout(actual, expected, tolerance);
  return result;
}

}  // namespace

template <class T>
Comparison compare_elements(MatrixView<const T> actual, MatrixView<const T> expected,
                            const Tolerance& tolerance) {
  const Index rows = expected.rows();
  const Index cols = expected.cols();
  check_tolerance(tolerance);
  check_actual_shape(actual, rows, cols);
  const DefaultFloatMode mode;
  Comparison result;
  result.type = std::is_same_v<T, Half>          ? Comparison::Type::float16
                : std::is_same_v<T, std::int8_t> ? Comparison::Type::int8
                                                 : Comparison::Type::int32;
  result.tolerance = tolerance;
  result.shape = {rows, cols};
  result.elements = rows * cols;
  result.map = {cell_side(rows, kMapLines), cell_side(cols, kMapColumns), {}};

  std::array<Index, kRanges.size() + 1> in_range{};
  CellCounts in_cell{};
  double error_sum = 0;
  for (Index row = 0; row < rows; ++row) {
    for (Index col = 0; col < cols; ++col) {
      if (col % kColsBetweenInterrupts == 0) check_interrupt();
      const T a = actual(row, col);
      const T g = expected(row, col);
      if (bits_of(a) == bits_of(g)) continue;
      const Distance ulps = ulps_between(a, g);
      ++result.differing;
      ++in_range[range_of(ulps)];
      if (tolerance.kind == Tolerance::Kind::atb && ulps.value_or(0) > 0) {
        error_sum += relative_error(static_cast<double>(a), static_cast<double>(g));
      }
      if (is_within(tolerance, a, g, ulps)) continue;
      ++result.mismatches;
      ++in_cell[row / result.map.cell_rows][col / result.map.cell_cols];
      list_mismatch({row, col, bits_of(a), bits_of(g), ulps}, result);
    }
  }

  const Index not_finite = in_range.back();
  const Index allowed = tolerance.kind == Tolerance::Kind::atb_old ? result.elements / 1000 : 0;
  result.passed = result.mismatches <= allowed && not_finite == 0;
  result.error_balance = std::fabs(error_sum) / static_cast<double>(result.elements);
  for (std::size_t range = 0; range < kRanges.size(); ++range) {
    if (in_range[range] > 0) result.histogram.push_back({kRanges[range].label, in_range[range]});
  }
  if (not_finite > 0) result.histogram.push_back({"inf or NaN", not_finite});
  if (result.mismatches > 0) draw_map(in_cell, rows, cols, result.map);
  return result;
}

template <class T>
bool roughly_equal(MatrixView<const T> actual, MatrixView<const T> expected,
                   const Tolerance& tolerance) {
  // Cutting the scale to 19 bits moves an output by up to 2 ULP, and cutting the sum by 1.
  constexpr Tolerance kRounding{Tolerance::Kind::ulp, std::is_same_v<T, Half> ? 3 : 0};
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return false;
  for (Index row = 0; row < actual.rows(); ++row) {
    check_interrupt();
    for (Index col = 0; col < actual.cols(); ++col) {
      const T a = actual(row, col);
      const T g = expected(row, col);
      const Distance ulps = ulps_between(a, g);
      if (!is_within(kRounding, a, g, ulps) && !is_within(tolerance, a, g, ulps)) return false;
    }
  }
  return true;
}

template <class T>
std::string other_layout(MatrixView<const T> actual, MatrixView<const T> expected,
                         const Tolerance& tolerance) {
  if (roughly_equal(actual, expected, tolerance)) return "";
  for (const bool is_actual : {true, false}) {
    const std::vector<T> stored = flatten(is_actual ? actual : expected);
    const MatrixView<const T> plain = is_actual ? expected : actual;
    for (const MatrixLayout layout : kMatrixLayouts) {
      if (layout.is_row_major()) continue;
      const auto values = to_row_major<T>(stored, plain.rows(), plain.cols(), layout);
      if (!values) continue;
      const MatrixView<const T> read(values->data(), plain.rows(), plain.cols());
      if (roughly_equal(is_actual ? read : plain, is_actual ? plain : read, tolerance)) {
        return text("the {} tensor is {}", is_actual ? "actual" : "expected", layout.name());
      }
    }
  }
  return "";
}

template Comparison compare_elements(HalfView, HalfView, const Tolerance&);
template bool roughly_equal(HalfView, HalfView, const Tolerance&);
template std::string other_layout(HalfView, HalfView, const Tolerance&);
template std::string other_layout(Int8View, Int8View, const Tolerance&);
template std::string other_layout(Int32View, Int32View, const Tolerance&);

}  // namespace linsparse::testing

namespace linsparse {

Comparison compare(HalfView actual, HalfView expected, const Tolerance& tolerance) {
  return testing::compare_in_any_layout(actual, expected, tolerance);
}

Comparison compare(Int8View actual, Int8View expected, const Tolerance& tolerance) {
  return testing::compare_in_any_layout(actual, expected, tolerance);
}

Comparison compare(Int32View actual, Int32View expected, const Tolerance& tolerance) {
  return testing::compare_in_any_layout(actual, expected, tolerance);
}

}  // namespace linsparse
