// What came of judging many recorded calls: the cases in a folder, or the operations in a dump.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/compare.h"
#include "linsparse/files/tensor.h"
#include "linsparse/identify.h"

namespace linsparse::files {

enum class Outcome {
  passed,
  failed,  ///< Outside the tolerance, or a backend left no usable output.
  error,   ///< The call could not be read or rerun.
};

std::string_view name(Outcome outcome);

/// One call. Its strings are safe to print.
struct Result {
  std::string name;
  Outcome outcome = Outcome::error;
  std::string problem;  ///< Why there is no comparison.
  std::optional<Comparison> comparison;
  Verdict verdict;  ///< Without outputs if the call gives integers, which no numerics change.
};

/// An operation of a dump that was not rerun. Its strings are safe to print.
struct Skipped {
  std::string name;
  std::string kind;  ///< Such as "RmsNormOperation".
  std::string reason;
};

struct Results {
  std::string_view subject;  ///< "case" or "operation".
  Numerics numerics;
  Tolerance tolerance;
  std::vector<Result> calls;
  Verdict verdict;  ///< Of all calls together.
  std::vector<Skipped> skipped;

  Index count(Outcome outcome) const;
  /// Whether every call passed. It says nothing of what was skipped.
  bool passed() const { return count(Outcome::passed) == static_cast<Index>(calls.size()); }
  /// The calls whose output could not be used.
  Index without_evidence() const;
};

/// A line for each call and for each kind of skipped operation, the first few failures in full, the
/// totals and, if any bits differ, the numerics that explain them.
std::string report(const Results& results);

// The same as JSON, with the fields of docs/testing.md and docs/devices.md.
std::string to_json(const Comparison& comparison);
std::string to_json(const Verdict& verdict);
std::string to_json(const Results& results);

}  // namespace linsparse::files
