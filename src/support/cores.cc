#include "support/cores.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <sstream>

#include "linsparse/options.h"

namespace linsparse {
namespace {

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string path) {
  for (std::size_t at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1)) {
    const long code = std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

/// This process's group in the hierarchy that has the CPU controller. Lines read
/// "4:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2.
std::optional<std::string> own_group(const std::string& root, bool version2) {
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (version2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

/// A group without a limit says "max" or -1.
std::optional<int> quota_of(const std::string& folder, bool version2) {
  long long quota = 0;
  long long period = 0;
  if (version2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<long long>((quota - 1) / period + 1, kMaxThreads));
}

#ifdef __linux__
/// Linux has no affinity of a process, so we take the main thread's and the caller's together.
cpu_set_t process_cores() {
  cpu_set_t cores{};
  cpu_set_t callers{};
  sched_getaffinity(getpid(), sizeof(cores), &cores);
  sched_getaffinity(0, sizeof(callers), &callers);
  CPU_OR(&cores, &cores, &callers);
  return cores;
}

const cpu_set_t kCoresAtLoad = process_cores();
#endif

int allowed_cores() {
#ifdef __linux__
  const cpu_set_t cores = process_cores();
  if (const int count = CPU_COUNT(&cores); count > 0) return count;
#endif
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

}  // namespace

std::optional<int> cgroup_cores(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  // "id parent device top mount-point options... - type source controllers"
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string unused, top, mount_point, type, controllers;
    std::istringstream(line) >> unused >> unused >> unused >> top >> mount_point;
    std::istringstream(line.substr(dash)) >> unused >> type >> unused >> controllers;
    const bool version2 = type == "cgroup2";
    if (!version2 && !lists_cpu(controllers)) continue;

    // A container mounts only its own part of the hierarchy, from `top` down.
    top = top == "/" ? "" : unescaped(top);
    const std::optional<std::string> group = own_group(root, version2);
    if (!group || (*group + "/").rfind(top + "/", 0) != 0) continue;
    const std::string mount = root + unescaped(mount_point);
    for (std::string below = group->substr(top.size());; below.resize(below.rfind('/'))) {
      const std::optional<int> quota = quota_of(mount + below, version2);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (below.empty()) break;
    }
  }
  return tightest;
}

int usable_cores() {
  // Read once. A static's guard would do, but a fork could inherit it locked.
  static std::atomic<int> quota{0};
  if (quota == 0) quota = cgroup_cores().value_or(kMaxThreads);
  return std::min<int>(allowed_cores(), quota);
}

void Placement::update([[maybe_unused]] std::vector<std::thread>& helpers) {
#ifdef __linux__
  cpu_set_t cores = process_cores();
  // Too few for the threads asked for: the main thread has pinned itself, not moved the process.
  if (CPU_COUNT(&cores) <= static_cast<int>(helpers.size())) CPU_OR(&cores, &cores, &kCoresAtLoad);
  if (!CPU_EQUAL(&cores, &cores_)) placed_ = 0;
  cores_ = cores;
  for (; placed_ < helpers.size(); ++placed_) {
    pthread_setaffinity_np(helpers[placed_].native_handle(), sizeof(cores), &cores);
  }
#endif
}

}  // namespace linsparse
