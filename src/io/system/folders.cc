#include "io/system/folders.h"

#include <algorithm>
#include <system_error>

#include "io/system/posix.h"
#include "support/text.h"

namespace linsparse::files {

namespace fs = std::filesystem;

std::vector<fs::directory_entry> read_folder(const Path& folder, Index most) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != end(next);
       next.increment(error)) {
    if (static_cast<Index>(entries.size()) == most) {
      fail_at({folder}, Status::invalid_file, "is past the limit of {} files", most);
    }
    entries.push_back(*next);
  }
  if (error) fail_system(folder, "list the folder", error.value());
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return a.path().native() < b.path().native(); });
  return entries;
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool may_exist(const Path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type() != fs::file_type::not_found;
}

Path real_path(const Path& path) {
  std::error_code error;
  Path real = fs::absolute(path, error);
  if (!error) real = fs::weakly_canonical(real, error);
  if (error) fail_system(path, "resolve the path", error.value());
  return real.has_filename() ? real : real.parent_path();
}

bool is_within(const Path& path, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

}  // namespace linsparse::files
