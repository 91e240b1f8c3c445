// Permissions. An output has its source's mode, less the umask, and less whatever the folders that
// it leaves behind, or a change of group, would newly allow.
#pragma once

#include <sys/stat.h>

#include <set>
#include <string>

#include "linsparse/files/path.h"

namespace linsparse::files::checkpoint {

using FileMode = std::filesystem::perms;

/// Follows links, and throws if it fails.
struct stat stat_of(const Path& path);

class ModeRule {
 public:
  ModeRule(const Path& source, const Path& target);

  /// For a copy that lies in copies of its folders.
  FileMode in_place(const Path& path) const;
  /// For a copy that leaves its folders behind. `real` has no links.
  FileMode moved(const Path& real) const;
  /// For an output that is made from these files of the source: what all of them allow.
  FileMode made_from(const std::set<std::string>& files) const;

 private:
  mode_t own_mode(const Path& path) const;

  Path source_;
  mode_t let_in_ = 0777;  ///< Whom the source's own folder lets in, if the target may let in more.
  gid_t new_group_ = 0;
};

}  // namespace linsparse::files::checkpoint
