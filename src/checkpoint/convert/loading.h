// Which runtime loads a checkpoint as it is, and which conversions would make one that loads.
#pragma once

#include "checkpoint/verify/checks.h"

namespace linsparse::files::checkpoint {

/// Promises a runtime only if no check has found anything that its loader needs.
Loading find_loading(const Examination& examination);

}  // namespace linsparse::files::checkpoint
