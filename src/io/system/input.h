// Reading files.
#pragma once

#include <string>

#include "io/system/posix.h"
#include "linsparse/files/blob.h"

namespace linsparse::files {

/// A regular file, or a link to one, mapped into memory or, if it is small, read.
class InputFile {
 public:
  /// Refuses the pointer that Git LFS leaves in place of a file that it has not downloaded.
  explicit InputFile(const Path& path);
  /// For copying or comparing a file without interpreting it, so a pointer is accepted.
  static Blob verbatim(const Path& path);

  const std::string& name() const { return name_; }
  /// The whole file. The blob may outlive this object.
  const Blob& bytes() const { return bytes_; }

 private:
  std::string name_;
  Blob bytes_;
};

/// Whether the file was read since `track_files`.
bool is_tracked_input(const Path& path);

}  // namespace linsparse::files
