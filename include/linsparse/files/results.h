// The results of judging many recorded calls: the cases in a folder, or the operations in a dump.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/cases.h"
#include "linsparse/compare.h"
#include "linsparse/files/tensor.h"
#include "linsparse/identify.h"

namespace linsparse::files {

enum class Outcome {
  passed,
  failed,  ///< Outside the tolerance, without a usable output, or with the wrong weights.
  error,   ///< The call could not be read or rerun.
};

std::string_view name(Outcome outcome);

/// Where in a checkpoint the weights of a dumped operation are found.
struct WeightSource {
  int expected_rank = 0;    ///< The rank that the operation ran on.
  std::optional<int> rank;  ///< The rank that has this weight; none if no layer has it.
  std::string layer;
  std::vector<std::string> differing;  ///< That layer's "deq_scale" or "quant_bias", if not equal.

  bool passed() const { return rank == expected_rank && differing.empty(); }
};

/// One call. Its strings are safe to print.
struct Result {
  std::string name;
  Outcome outcome = Outcome::error;
  std::string problem;  ///< Why there is no comparison.
  std::optional<Comparison> comparison;
  Verdict verdict;  ///< Without outputs if the call gives integers, which no numerics change.
  std::optional<WeightSource> weights;  ///< Only from `replay_against`, for a linear operation.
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
};

/// A line for each call and for each kind of skipped operation, the first few failures in full, the
/// totals and, if any bits differ, the numerics that explain them.
std::string report(const Results& results);

// The same as JSON, with the fields of docs/testing.md and docs/devices.md.
std::string to_json(const Comparison& comparison);
std::string to_json(const Verdict& verdict);
std::string to_json(const Finding& finding);
std::string to_json(const Results& results);

}  // namespace linsparse::files
