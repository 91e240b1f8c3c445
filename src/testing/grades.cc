// The loops over elements are free of branches, so that the compiler turns them into vector code.
#include "testing/grades.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "support/arithmetic.h"

namespace linsparse::testing {
namespace {

constexpr std::int16_t kInfinity = 0x7C00;
constexpr Grade kNotFiniteGrade = Mismatch::kNotFinite + 1;

template <class To, class From>
To bit_cast(From from) {
  return read_word<To>(&from);
}

template <class T>
T all_ones_if(bool condition) {
  return static_cast<T>(-static_cast<T>(condition));
}

Grade grade_of(std::int16_t a, std::int16_t g) {
  const std::int16_t a_size = a & 0x7FFF;
  const std::int16_t g_size = g & 0x7FFF;
  // With its sign applied, a float16's size counts the steps from zero.
  const std::int16_t a_place = (a_size ^ (a >> 15)) - (a >> 15);
  const std::int16_t g_place = (g_size ^ (g >> 15)) - (g >> 15);
  Grade grade = std::max(a_place, g_place) - std::min(a_place, g_place) + 1;
  grade |= all_ones_if<Grade>(std::max(a_size, g_size) >= kInfinity);
  grade = std::min(a_size, g_size) > kInfinity ? Grade{1} : grade;
  return grade & all_ones_if<Grade>(a != g);
}

/// The vendor's criteria take a run in pieces, as float32.
constexpr int kPiece = 256;
using Floats = std::array<float, kPiece>;

/// Converts float16 values exactly. What becomes of infinities and NaNs does not matter.
void widen(const Half* values, int length, float* floats) {
  for (int i = 0; i < length; ++i) {
    const std::uint32_t bits = to_bits(values[i]);
    floats[i] = bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13) * 0x1p112F;
  }
}

// Near its bound, each criterion is exact in float32 as it is written below. Each clears the grades
// of the elements that it accepts.

/// Also adds the relative errors to `sums`, place by place: every vector width gives the same bits.
void apply_atb(const Floats& a, const Floats& g, int length, Grade* grades, Floats& sums) {
  for (int i = 0; i < length; ++i) {
    // Positive floats order as their bits do, and only integer max vectorises.
    const auto unit = bit_cast<float>(
        std::max(bit_cast<std::int32_t>(std::fabs(g[i])), bit_cast<std::int32_t>(1.0F)));
    const float difference = a[i] - g[i];
    const Grade grade = grades[i];
    const bool is_number = static_cast<Grade>(grade - 2) < kNotFiniteGrade - 2;
    const bool is_far = std::fabs(difference) * 256 > unit;
    grades[i] = grade & all_ones_if<Grade>((is_number & is_far) | (grade == kNotFiniteGrade));
    sums[i] += bit_cast<float>(bit_cast<std::uint32_t>(difference / unit) &
                               all_ones_if<std::uint32_t>(is_number));
  }
}

void apply_atb_old(const Floats& a, const Floats& g, int length, Grade* grades) {
  for (int i = 0; i < length; ++i) {
    const bool is_far = std::fabs(a[i] - g[i]) * 1000 - 1 > std::fabs(g[i]);
    const Grade grade = grades[i];
    grades[i] = grade & all_ones_if<Grade>(((grade > 1) & is_far) | (grade == kNotFiniteGrade));
  }
}

/// Returns the sum of the relative errors under `atb`.
double apply_vendor_criterion(Tolerance::Kind kind, const Half* actual, const Half* expected,
                              int length, Grade* grades) {
  Floats a;
  Floats g;
  Floats sums{};
  for (int start = 0; start < length; start += kPiece) {
    const int size = std::min(kPiece, length - start);
    if (std::memcmp(actual + start, expected + start, size * sizeof(Half)) == 0) continue;
    widen(actual + start, size, a.data());
    widen(expected + start, size, g.data());
    if (kind == Tolerance::Kind::atb) {
      apply_atb(a, g, size, grades + start, sums);
    } else {
      apply_atb_old(a, g, size, grades + start);
    }
  }
  for (int half = kPiece / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) sums[i] += sums[half + i];
  }
  return sums[0];
}

void apply_ulp(int steps, int length, Grade* grades) {
  const auto most = static_cast<Grade>(std::min(steps + 1, kNotFiniteGrade - 1));
  for (int i = 0; i < length; ++i) grades[i] &= all_ones_if<Grade>(grades[i] > most);
}

int count_above(const Grade* grades, int length, Grade bound) {
  std::uint16_t count = 0;
  for (int i = 0; i < length; ++i) count += grades[i] > bound;
  return count;
}

RunTotals count_ranges(const Grade* grades, int length) {
  RunTotals totals;
  for (std::size_t range = 0; range < kStepRanges.size(); ++range) {
    const int bound = range == 0 ? 0 : kStepRanges[range - 1].most + 1;
    totals.at_least[range] = count_above(grades, length, static_cast<Grade>(bound));
    if (totals.at_least[range] == 0) break;
  }
  return totals;
}

/// Returns the worst grade.
Grade add_hits(const Grade* grades, int length, std::uint16_t* hits) {
  // Biased into int16, since x86-64's baseline has no unsigned maximum.
  std::int16_t worst = INT16_MIN;
  for (int i = 0; i < length; ++i) {
    const Grade grade = grades[i];
    hits[i] += grade != 0;
    worst = std::max(worst, static_cast<std::int16_t>(grade + INT16_MIN));
  }
  return static_cast<Grade>(worst - INT16_MIN);
}

bool is_near(std::int64_t distance, std::int64_t size, const Tolerance& tolerance) {
  if (tolerance.kind == Tolerance::Kind::ulp) return distance <= tolerance.steps;
  if (tolerance.kind == Tolerance::Kind::atb) return distance * 256 <= size;
  return distance * 1000 <= 1 + size;
}

}  // namespace

RunTotals grade_run(const Half* actual, const Half* expected, int length,
                    const Tolerance& tolerance, Grade* grades, std::uint16_t* hits) {
  for (int i = 0; i < length; ++i) {
    grades[i] = grade_of(static_cast<std::int16_t>(to_bits(actual[i])),
                         static_cast<std::int16_t>(to_bits(expected[i])));
  }
  RunTotals totals = count_ranges(grades, length);
  if (tolerance.kind == Tolerance::Kind::ulp) {
    apply_ulp(tolerance.steps, length, grades);
  } else if (tolerance.kind != Tolerance::Kind::exact) {
    totals.error_sum = apply_vendor_criterion(tolerance.kind, actual, expected, length, grades);
  }
  totals.worst = add_hits(grades, length, hits);
  return totals;
}

template <class Integer>
RunTotals grade_run(const Integer* actual, const Integer* expected, int length,
                    const Tolerance& tolerance, Grade* grades, std::uint16_t* hits) {
  for (int i = 0; i < length; ++i) {
    const std::uint32_t distance = static_cast<std::uint32_t>(std::max(actual[i], expected[i])) -
                                   static_cast<std::uint32_t>(std::min(actual[i], expected[i]));
    grades[i] =
        static_cast<Grade>(std::min<std::uint32_t>(distance, kFarGrade - 1) + (distance != 0));
  }
  RunTotals totals = count_ranges(grades, length);
  for (int i = 0; tolerance.kind != Tolerance::Kind::exact && i < length; ++i) {
    const std::int64_t difference = std::int64_t{actual[i]} - expected[i];
    const std::int64_t size = std::max<std::int64_t>(std::abs(std::int64_t{expected[i]}), 1);
    if (is_near(std::abs(difference), size, tolerance)) grades[i] = 0;
    if (tolerance.kind == Tolerance::Kind::atb) {
      totals.error_sum += static_cast<double>(difference) / static_cast<double>(size);
    }
  }
  totals.worst = add_hits(grades, length, hits);
  return totals;
}

template RunTotals grade_run(const std::int8_t*, const std::int8_t*, int, const Tolerance&, Grade*,
                             std::uint16_t*);
template RunTotals grade_run(const std::int32_t*, const std::int32_t*, int, const Tolerance&,
                             Grade*, std::uint16_t*);

}  // namespace linsparse::testing
