// The inner loops of `compare`: how far apart the elements of two runs are.
#pragma once

#include <array>
#include <cstdint>

#include "linsparse/compare.h"

namespace linsparse::testing {

/// A run is short enough for the first-level cache, and for counts in 16-bit lanes.
inline constexpr int kRunLength = 4096;

/// 0 for the same bits, otherwise the distance in steps plus one.
using Grade = std::uint16_t;

/// Integers that are further apart get this grade too.
inline constexpr Grade kFarGrade = Mismatch::kNotFinite;

struct RunTotals {
  /// The elements that are at least in each of `kStepRanges`; the first is all that differ.
  std::array<int, kStepRanges.size()> at_least{};
  Grade worst = 0;       ///< Among the mismatches.
  double error_sum = 0;  ///< Under `atb`, the run's share of the error balance.
};

/// Sets each mismatch's grade in `grades`, and 0 for all other elements. Adds 1 to `hits` at each
/// mismatch.
RunTotals grade_run(const Half* actual, const Half* expected, int length,
                    const Tolerance& tolerance, Grade* grades, std::uint16_t* hits);
template <class Integer>
RunTotals grade_run(const Integer* actual, const Integer* expected, int length,
                    const Tolerance& tolerance, Grade* grades, std::uint16_t* hits);

}  // namespace linsparse::testing
