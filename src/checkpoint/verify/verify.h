// All the checks, in order.
#pragma once

#include "checkpoint/verify/checks.h"

namespace linsparse::files::checkpoint {

/// Given an `other`, also that both give the same answers. Throws for a type of another operator.
Verification verify(const Folder& folder, const Folder* other, const Options& options,
                    const Progress& progress);

/// What has been found so far, as a report gives it.
Summary summarise(const Examination& examination);

/// Names the checkpoint in each.
std::vector<Diagnostic> in_checkpoint(const Path& folder, std::vector<Diagnostic> diagnostics);

}  // namespace linsparse::files::checkpoint
