// Outputs that appear whole or not at all: each is written under a hidden name beside its own, and
// renamed by `commit`. Without a commit, the destructor removes it.
#pragma once

#include <initializer_list>
#include <list>
#include <mutex>
#include <optional>
#include <string_view>

#include "io/system/posix.h"
#include "io/system/temporary.h"
#include "linsparse/view.h"

namespace linsparse::files {

/// An output never allows more than these, less the umask, even while it is unfinished. With none,
/// a new output gets the usual ones, and a replaced file keeps its own.
using Permissions = std::optional<std::filesystem::perms>;

/// Replaces a regular file, following links, but never an input (see `track_files`). A pipe, a
/// device such as /dev/null, or an open descriptor such as /dev/stdout is written to directly.
class OutputFile {
 public:
  explicit OutputFile(const Path& path, Permissions most = {});

  /// The path as the user knows it, even inside an unfinished folder.
  const Path& name() const { return name_; }

  void write(Bytes bytes);
  void write(std::string_view characters);
  /// Safe from several threads at once. Does not move the place where `write` goes on. Throws for
  /// an output that is written to directly.
  void write_at(Index offset, Bytes bytes);
  void commit();
  /// For files that make sense only as a set.
  static void commit_together(std::initializer_list<OutputFile*> files);

 private:
  void close();

  Path name_;
  Path target_;
  std::optional<Temporary> temporary_;
  Descriptor descriptor_;
};

/// One whole file.
void write_file(const Path& path, Bytes bytes, Permissions most = {});
void write_file(const Path& path, std::string_view characters, Permissions most = {});

/// A new folder, with its missing parents. Its members take a path such as "rank_0/a.json", make
/// its folders, and throw if it would leave this one. They are safe from several threads at once.
class OutputDirectory {
 public:
  /// Throws at once if `path` is anything but an empty folder, which keeps its own permissions.
  /// The owner can always use the new folders, whatever `most` says.
  explicit OutputDirectory(const Path& path, Permissions most = {});
  ~OutputDirectory();

  /// Where to write that file, until the commit.
  Path file(const Path& relative);
  /// Needed only for an empty subfolder, or to give one less than this folder's permissions.
  void folder(const Path& relative, Permissions most = {});
  /// A symbolic link that holds `target` as it is.
  void link(const Path& relative, const Path& target);
  void commit();

 private:
  Path prepare(const Path& relative);
  void make_folder(const Path& folder, Permissions most);
  void move_contents();

  Path name_;
  Path target_;
  Path hidden_;
  Path staging_;
  Permissions most_;
  std::mutex mutex_;
  std::list<Temporary> temporaries_;
};

}  // namespace linsparse::files
