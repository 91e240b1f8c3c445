// Rerunning what a device did (docs/devices.md).
#pragma once

#include "io/system.h"
#include "kit/results.h"

namespace linsparse::kit {

/// Judges every LinearSparse operation in an ATB dump. Throws if there is none.
Results replay(const io::Path& dump, const Tolerance& tolerance, const Options& options);

/// Reads case folders with their results, or else a dump, for the sake of the verdict.
Results identify_folder(const io::Path& folder, const Options& options);

}  // namespace linsparse::kit
