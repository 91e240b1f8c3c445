// Unfinished files and folders, which neither an error nor a signal leaves behind.
#pragma once

#include <csignal>

#include "io/system/posix.h"
#include "io/system/program.h"

namespace linsparse::files {

bool is_tracking_files();

/// While one lives, `remove_unfinished_outputs` waits, in whichever thread a signal calls it. They
/// nest.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

 private:
  sigset_t previous_mask_;
};

/// Removes a file or an empty folder on destruction, unless told to keep it.
class Temporary {
 public:
  explicit Temporary(Path path);
  ~Temporary();
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

  const Path& path() const { return path_; }
  void keep();

 private:
  friend void remove_unfinished_outputs();
  void remove() const;

  Path path_;
  bool kept_ = false;
  Temporary* older_ = nullptr;
  Temporary* newer_ = nullptr;
};

}  // namespace linsparse::files
