// Which cores this process may use, and how much of them.
#pragma once

#include <optional>
#include <string>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace linsparse {

/// The cores that this process may run on, or fewer if its cgroup's quota pays for fewer.
int usable_cores();

/// The tightest CPU quota of this process's cgroups (v1 or v2) and of those above them, in cores,
/// rounded up. `root` is put before every path.
std::optional<int> cgroup_cores(const std::string& root = "");

/// Keeps helping threads on the process's cores. A thread starts on those of whichever thread made
/// it, which may be pinned to one.
class Placement {
 public:
  /// Moves `helpers` if they are new, or if the process has moved.
  void update(std::vector<std::thread>& helpers);

#ifdef __linux__
 private:
  cpu_set_t cores_{};
  std::size_t placed_ = 0;
#endif
};

}  // namespace linsparse
