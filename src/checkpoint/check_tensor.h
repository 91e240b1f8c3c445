// What one tensor's values reveal at a glance. Each check throws its first fault.
#pragma once

#include "checkpoint/folder.h"

namespace linsparse::files::checkpoint {

/// Scales, offsets, and the padding of blocks. A wrong type or shape is for `check_headers`.
void check_tensor(const Rank& rank, const StoredTensor& tensor, const Options& options);

/// It must be zero: a part of `check_tensor`.
void check_weight_offset(const StoredTensor& tensor, const Options& options);

/// A download that stops leaves zeros. Throws for more than a model can have, and else returns the
/// rows of the longest run in a layer, of which it makes a note. With `may_be_padded`, only a layer
/// that is all zeros counts.
Window check_zeros(const std::string& name, const Assembly& weight, bool may_be_padded,
                   Findings& findings, const Options& options);

}  // namespace linsparse::files::checkpoint
