// What the command, the Python module and the library share about folders of cases.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "linsparse/files/case_folders.h"

namespace linsparse::files {

inline constexpr std::string_view kProbeScript = "run_on_npu.py";

std::vector<Case> make_cases(const std::vector<std::string>& names,
                             std::uint64_t seed = kDefaultSeed);

/// Whether `folder` is a case, or has cases or a manifest directly inside.
bool holds_cases(const Path& folder);

}  // namespace linsparse::files
