// Every loop here is free of branches, so that the compiler turns it into vector code.
#include "kit/grades.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace linsparse::kit {
namespace {

constexpr std::int16_t kInfinity = 0x7C00;
constexpr Grade kNotFiniteGrade = Mismatch::kNotFinite + 1;

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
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

/// Exact for finite values. No float32 on the way is subnormal, so flush-to-zero changes nothing.
float to_float(std::uint32_t bits) {
  const std::uint32_t size = bits & 0x7FFF;
  const auto subnormal = all_ones_if<std::uint32_t>(static_cast<std::int32_t>(size) < 0x400);
  // A subnormal is given a leading one, worth 2⁻¹⁴, which is then taken away.
  const auto raised = same_bits<float>((size << 13) + (112U << 23) + (subnormal & (1U << 23)));
  const float value = raised - same_bits<float>(subnormal & (113U << 23));
  return same_bits<float>(same_bits<std::uint32_t>(value) | ((bits ^ size) << 16));
}

// Near its bound, each of the vendor's criteria is exact in float32 as it is written below, so the
// rounding mode cannot change the answer.

/// Clears the grades of the elements that `atb` accepts, and sums their relative errors.
double apply_atb(const Half* actual, const Half* expected, int length, Grade* grades) {
  constexpr int kLanes = 32;
  std::array<float, kRunLength + kLanes> errors;
  for (int i = 0; i < length; ++i) {
    const float g = to_float(expected[i].x);
    const float difference = to_float(actual[i].x) - g;
    const auto unit = same_bits<float>(
        std::max(same_bits<std::int32_t>(std::fabs(g)), same_bits<std::int32_t>(1.0F)));
    const Grade grade = grades[i];
    const bool is_number = static_cast<Grade>(grade - 2) < kNotFiniteGrade - 2;
    const bool is_far = std::fabs(difference) * 256 > unit;
    grades[i] = grade & all_ones_if<Grade>((is_number & is_far) | (grade == kNotFiniteGrade));
    errors[i] = same_bits<float>(same_bits<std::uint32_t>(difference / unit) &
                                 all_ones_if<std::uint32_t>(is_number));
  }
  // The order of additions is fixed, so every vector width gives the same sum.
  std::fill_n(&errors[length], kLanes, 0.0F);
  std::array<float, kLanes> sums{};
  for (int i = 0; i < length; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += errors[i + lane];
  }
  double sum = 0;
  for (const float part : sums) sum += part;
  return sum;
}

void apply_atb_old(const Half* actual, const Half* expected, int length, Grade* grades) {
  for (int i = 0; i < length; ++i) {
    const float g = to_float(expected[i].x);
    const bool is_far = std::fabs(to_float(actual[i].x) - g) * 1000 - 1 > std::fabs(g);
    const Grade grade = grades[i];
    grades[i] = grade & all_ones_if<Grade>(((grade > 1) & is_far) | (grade == kNotFiniteGrade));
  }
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

RunTotals grade(const Half* actual, const Half* expected, int length, const Tolerance& tolerance,
                Grade* grades, std::uint16_t* hits) {
  RunTotals totals;
  for (int i = 0; i < length; ++i) {
    grades[i] =
        grade_of(static_cast<std::int16_t>(actual[i].x), static_cast<std::int16_t>(expected[i].x));
  }
  for (std::size_t range = 0; range < kStepRanges.size(); ++range) {
    const int bound = range == 0 ? 0 : kStepRanges[range - 1].most + 1;
    totals.at_least[range] = count_above(grades, length, static_cast<Grade>(bound));
    if (totals.at_least[range] == 0) break;
  }

  switch (tolerance.kind) {
    case Tolerance::Kind::exact:
      break;
    case Tolerance::Kind::ulp:
      apply_ulp(tolerance.steps, length, grades);
      break;
    case Tolerance::Kind::atb:
      totals.error_sum = apply_atb(actual, expected, length, grades);
      break;
    case Tolerance::Kind::atb_old:
      apply_atb_old(actual, expected, length, grades);
      break;
  }

  Grade worst = 0;
  for (int i = 0; i < length; ++i) {
    const Grade grade = grades[i];
    hits[i] += grade != 0;
    worst = grade > worst ? grade : worst;
  }
  totals.worst = worst;
  return totals;
}

#if defined(__x86_64__)
/// The same source, compiled for vectors twice as wide as x86-64's baseline has.
template <class... Arguments>
[[gnu::target("avx2"), gnu::flatten]] RunTotals grade_with_avx2(Arguments... arguments) {
  return grade(arguments...);
}
#endif

}  // namespace

RunTotals grade_run(const Half* actual, const Half* expected, int length,
                    const Tolerance& tolerance, Grade* grades, std::uint16_t* hits) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    return grade_with_avx2(actual, expected, length, tolerance, grades, hits);
  }
#endif
  return grade(actual, expected, length, tolerance, grades, hits);
}

}  // namespace linsparse::kit
