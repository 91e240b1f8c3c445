// Cases as folders of .npy files with a manifest, for a backend in any language (docs/testing.md).
#pragma once

#include <string>
#include <vector>

#include "io/system.h"
#include "kit/results.h"
#include "linsparse/cases.h"

namespace linsparse::kit {

inline constexpr std::string_view kManifest = "manifest.csv";
inline constexpr std::string_view kProbeScript = "run_on_npu.py";

std::vector<Case> make_cases(const std::vector<std::string>& names, std::uint64_t seed);

/// Makes `folder`. With `raw`, each tensor is also written as a .bin file of bare values.
void write_cases(const io::Path& folder, const std::vector<Case>& cases, bool raw = false);

/// Makes `folder` with the cases of `probe_names()`, and a script that runs them on a card.
void write_probe(const io::Path& folder);

/// Whether `folder` is a case, or has cases or a manifest directly inside.
bool holds_cases(const io::Path& folder);

/// Judges the actual.npy or actual.bin in each case, against what the case's inputs give. Throws if
/// there is no case.
Results check_cases(const io::Path& folder, const Tolerance& tolerance, const Options& options);

}  // namespace linsparse::kit
