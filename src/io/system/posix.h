// What the file code needs from POSIX.
#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include "linsparse/files/path.h"

namespace linsparse::files {

/// Throws "<file>: cannot <action>: <the system's words for error>".
[[noreturn]] void fail_system(const Path& file, std::string_view action, int error = errno);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  int get() const { return number_; }
  /// Returns false, with `errno` set, if the system reports a write that failed late.
  bool close();

 private:
  int number_;
};

}  // namespace linsparse::files
