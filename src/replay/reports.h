// Parts of reports, and the reports that only the command prints.
#pragma once

#include <string>

#include "linsparse/files/results.h"

namespace linsparse::files {

/// Such as "the weight is rank 1's model.layers.0.mlp.down_proj".
std::string summary(const WeightSource& source);

/// The number of calls whose output could not be used.
Index without_evidence(const Results& results);

/// Such as "38 cases: 36 passed, 2 failed".
std::string totals(const Results& results);

/// What each call shows about the numerics, and then the verdict.
std::string verdict_report(const Results& results);
std::string verdict_json_report(const Results& results);

}  // namespace linsparse::files
