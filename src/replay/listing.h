// Looking into folders, with errors in the words of io/.
#pragma once

#include <filesystem>
#include <vector>

#include "io/system.h"
#include "linsparse/printable.h"

namespace linsparse::files {

inline std::string shown(const Path& path) { return printable(path.native()); }

/// In no particular order.
inline std::vector<std::filesystem::directory_entry> list_folder(const Path& folder) {
  std::vector<std::filesystem::directory_entry> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator next(folder, error); !error && next != end(next);
       next.increment(error)) {
    entries.push_back(*next);
  }
  if (error) fail_system(shown(folder), "list this folder", error.value());
  return entries;
}

/// Also true for a broken link, and where the system will not say: opening it then gives the
/// reason.
inline bool may_exist(const Path& path) {
  std::error_code error;
  return std::filesystem::symlink_status(path, error).type() !=
         std::filesystem::file_type::not_found;
}

}  // namespace linsparse::files
