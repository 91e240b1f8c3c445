// Looking into folders, and telling where a path leads.
#pragma once

#include <filesystem>
#include <vector>

#include "linsparse/files/path.h"
#include "linsparse/view.h"

namespace linsparse::files {

inline constexpr Index kMaxFolderEntries = 1'000'000;

/// Sorted by name, byte by byte. Throws as soon as there are more than `most`.
std::vector<std::filesystem::directory_entry> read_folder(const Path& folder,
                                                          Index most = kMaxFolderEntries);

/// Follows links.
bool is_folder(const Path& path);

/// Also true for a broken link, and where the system will not say: opening it gives the reason.
bool may_exist(const Path& path);

/// Absolute, without links, dots or a final slash. Its end need not exist, and a link to nothing
/// stays as it is.
Path real_path(const Path& path);

/// Whether `path` is `folder` or lies below it. Both come from `real_path`.
bool is_within(const Path& path, const Path& folder);

}  // namespace linsparse::files
