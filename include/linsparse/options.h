// Settings that every call takes, and what this machine offers for them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "linsparse/numerics.h"

namespace linsparse {

inline constexpr int kMaxThreads = 1024;

/// `threads` and `kernels` change only the speed, never a bit of the result.
struct Options {
  /// How results are rounded.
  Numerics numerics;
  /// Accept only what the vendor's manual promises: m up to 256, k a multiple of 64 above 256, n a
  /// multiple of 64 from 128, x of rank 2, and a weight no longer than the padded dense one.
  bool strict = false;
  /// The most threads to use; 0 means `default_threads()`. Small problems use only the caller's.
  int threads = 0;
  /// One of `available_kernels()`. Empty means `LINSPARSE_KERNELS` if that is set, else the best.
  std::string kernels;
};

/// The kernel sets that this CPU can run, best first. A kernel set is the code for one instruction
/// set: "avx512", "avxvnni", "avx2", "neon" or "portable".
std::vector<std::string> available_kernels();

/// The kernel set that a call with these options uses.
std::string_view selected_kernels(const Options& options = {});

/// The cores that this process may use, within its cgroup's CPU quota.
int default_threads();

/// The library's version, such as "0.3.0".
std::string_view version();

}  // namespace linsparse
