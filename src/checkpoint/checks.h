// Finding what is wrong with a checkpoint. Each level includes the one before, and none stops at
// the first fault.
#pragma once

#include "checkpoint/checkpoint.h"
#include "linsparse/files/progress.h"
#include "linsparse/options.h"

namespace linsparse::files::checkpoint {

/// What rules out a conversion: missing files, ranks and tensors, and wrong types, shapes and
/// labels.
Faults check_structure(const Checkpoint& checkpoint);

/// Also what would only keep a runtime from loading it. Reads nothing but headers.
Faults check_headers(const Checkpoint& checkpoint);

/// The types and shapes of one layer's tensors: a part of `check_structure`.
void check_layer(const Rank& rank, const StoredTensor& weight, Faults& faults);

struct Verification {
  Faults faults;
  Index blocks = 0;  ///< Those that were decoded.
};

/// Also every block, the scales, and what ranks must have in common.
Verification verify(const Checkpoint& checkpoint, const Options& options = {},
                    const Progress& progress = {});

}  // namespace linsparse::files::checkpoint
