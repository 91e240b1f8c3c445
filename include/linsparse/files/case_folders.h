// Cases as folders of .npy files with a manifest, for a backend in any language (docs/testing.md).
#pragma once

#include <vector>

#include "linsparse/cases.h"
#include "linsparse/files/path.h"
#include "linsparse/files/results.h"

namespace linsparse::files {

/// Makes `folder`, with a subfolder under each case's name. With `raw`, each tensor is also written
/// as a .bin file of bare values.
void write_cases(const Path& folder, const std::vector<Case>& cases, bool raw = false);

/// Makes `folder` with the cases of `probe_names()`, and a script that runs them on a card.
void write_probe(const Path& folder);

/// Judges the actual.npy or actual.bin in each case, against what the reference makes of the case's
/// inputs. Throws if there is no case.
Results check_cases(const Path& folder, const Tolerance& tolerance = {},
                    const Options& options = {});

}  // namespace linsparse::files
