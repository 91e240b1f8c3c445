// Reading files.
#pragma once

#include <string>

#include "io/system.h"
#include "linsparse/files/blob.h"

namespace linsparse::files {

/// A regular file, or a link to one, mapped into memory or, if it is small, read.
class InputFile {
 public:
  explicit InputFile(const Path& path);

  /// The path, safe to print.
  const std::string& name() const { return name_; }
  /// The whole file. The blob may outlive this object.
  const Blob& bytes() const { return bytes_; }

 private:
  std::string name_;
  Blob bytes_;
};

/// From now on, remember every file that is opened, so that no output can replace one. For
/// short-lived programs: the system reuses the identities of deleted files.
void protect_inputs();
bool is_protected_input(const Path& path);

}  // namespace linsparse::files
