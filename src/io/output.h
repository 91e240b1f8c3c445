// Outputs that appear whole or not at all: each is written under a hidden name beside its own, and
// renamed by `commit`. Without a commit, the destructor removes it.
#pragma once

#include <initializer_list>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "io/system.h"
#include "io/temporary.h"
#include "linsparse/view.h"

namespace linsparse::files {

/// Replaces a regular file, following links, but never an input (see `protect_inputs`). A pipe or
/// a device such as /dev/null is written to directly.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);

  /// The path, safe to print.
  const std::string& name() const { return name_; }

  void write(Bytes bytes);
  void write(std::string_view characters);
  /// Safe from several threads at once. Does not move the place where `write` goes on.
  void write_at(Index offset, Bytes bytes);
  void commit();
  /// For files that make sense only as a set.
  static void commit_together(std::initializer_list<OutputFile*> files);

 private:
  void close();

  std::string name_;
  Path target_;
  std::optional<Temporary> temporary_;
  Descriptor descriptor_;
};

/// One whole file.
void write_file(const Path& path, Bytes bytes);
void write_file(const Path& path, std::string_view characters);

/// A new folder, with its missing parents. Throws at once if `path` is anything but an empty
/// folder.
class OutputDirectory {
 public:
  explicit OutputDirectory(const Path& path);
  ~OutputDirectory();

  /// Where to write the file `relative`, such as "rank_0/a.json", until the commit. Makes its
  /// folders. Throws for a path that would leave this folder. Safe from several threads at once.
  Path file(const Path& relative);
  void commit();

 private:
  void make_folders(const Path& folder);
  void move_contents();

  std::string name_;
  Path target_;
  Path staging_;
  std::mutex mutex_;
  std::list<Temporary> temporaries_;
};

}  // namespace linsparse::files
