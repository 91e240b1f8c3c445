// Rerunning what a device did (docs/devices.md).
#pragma once

#include "io/system.h"
#include "replay/results.h"

namespace linsparse::files {

/// Judges every LinearSparse operation in an ATB dump. Throws if there is none.
Results replay(const Path& dump, const Tolerance& tolerance, const Options& options);

/// Reads case folders with their results, or else a dump, for the sake of the verdict.
Results identify_folder(const Path& folder, const Options& options);

}  // namespace linsparse::files
