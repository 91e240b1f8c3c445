#include "checkpoint/convert/modes.h"

#include <unistd.h>

#include "io/system/folders.h"
#include "io/system/posix.h"

namespace linsparse::files::checkpoint {
namespace {

/// All the bits of those who may enter a folder.
mode_t let_in_by(mode_t folder) {
  return S_IRWXU | ((folder & S_IXGRP) != 0 ? S_IRWXG : 0) |
         ((folder & S_IXOTH) != 0 ? S_IRWXO : 0);
}

}  // namespace

struct stat stat_of(const Path& path) {
  struct stat result {};
  if (stat(path.c_str(), &result) != 0) fail_system(path, "read");
  return result;
}

ModeRule::ModeRule(const Path& source, const Path& target) : source_(real_path(source)) {
  Path existing = real_path(target);
  // A target that exists keeps its own mode, so its files must keep out whom the source does.
  if (may_exist(existing)) let_in_ = let_in_by(stat_of(source_).st_mode);
  while (!is_folder(existing)) existing = existing.parent_path();
  const struct stat parent = stat_of(existing);
  new_group_ = (parent.st_mode & S_ISGID) != 0 ? parent.st_gid : getegid();
}

/// Another group than the source's gets no more than everybody had.
mode_t ModeRule::own_mode(const Path& path) const {
  const struct stat file = stat_of(path);
  const mode_t group = file.st_gid == new_group_ ? S_IRWXG : (file.st_mode & S_IRWXO) << 3;
  return file.st_mode & (S_IRWXU | group | S_IRWXO);
}

FileMode ModeRule::in_place(const Path& path) const {
  return static_cast<FileMode>(own_mode(path) & let_in_);
}

FileMode ModeRule::moved(const Path& real) const {
  FileMode mode = in_place(real);
  for (Path folder = real.parent_path(); !is_within(source_, folder);
       folder = folder.parent_path()) {
    mode &= static_cast<FileMode>(let_in_by(own_mode(folder)));
  }
  return mode;
}

FileMode ModeRule::made_from(const std::set<std::string>& files) const {
  auto mode = static_cast<FileMode>(0666);
  for (const std::string& file : files) mode &= moved(real_path(source_ / file));
  return mode;
}

}  // namespace linsparse::files::checkpoint
