// Results for people, and for programs.
#pragma once

#include <string>

#include "replay/results.h"

namespace linsparse::files {

/// Such as "37 cases: 35 passed, 2 failed".
std::string totals(const Results& results);

/// A line for each call, the first few failures in full, the totals and, if any bits differ, the
/// numerics that explain them.
std::string report(const Results& results);

/// What each call shows about the numerics, and then the verdict.
std::string verdict_report(const Results& results);

std::string json_report(const Comparison& comparison);
std::string json_report(const Results& results);
std::string verdict_json_report(const Results& results);

}  // namespace linsparse::files
