// How far a long job has come.
#pragma once

#include <functional>

#include "linsparse/view.h"

namespace linsparse::files {

/// Takes bytes of dense tensors: those done, and all of them. Called on the caller's thread, and
/// may throw to stop the job.
using Progress = std::function<void(Index done, Index total)>;

}  // namespace linsparse::files
