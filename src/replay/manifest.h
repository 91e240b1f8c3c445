// Writing and reading the manifest.csv of a folder of cases (docs/testing.md).
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "linsparse/cases.h"
#include "linsparse/files/path.h"

namespace linsparse::files {

inline constexpr std::string_view kManifest = "manifest.csv";
inline constexpr std::string_view kManifestHeader =
    "name,x_shape,n,k,mode,encoder_exact,origin,covers\n";

/// Throws if the case's name would not survive as a folder, or a trip through a spreadsheet.
std::string manifest_line(const Case& inputs);

/// The names in the first column, or none if there is no such file. `present` has the folders.
std::set<std::string> listed_cases(const Path& manifest, const std::set<std::string>& present);

}  // namespace linsparse::files
