#include "python/openmp.h"

#include <dlfcn.h>
#include <pthread.h>

#include <fstream>
#include <sstream>
#include <string>

namespace linsparse::python {
namespace {

// LLVM's and Intel's OpenMP have GNU's entry point too.
void (*run_region)(void (*body)(void*), void* data, unsigned threads, unsigned flags) = nullptr;
int (*max_threads)() = nullptr;

/// Whether this process is a fork that has not called exec, as Linux's flags tell. If there is
/// no telling, it may be.
bool may_be_a_fork() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::string stat;
  std::getline(std::ifstream("/proc/self/stat"), stat, '\0');
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string unused;
  for (int i = 0; i < 6; ++i) fields >> unused;
  unsigned flags = 0;
  return !(fields >> flags) || (flags & kForkedWithoutExec) != 0;
}

/// The whole team, since GNU's would end the threads that a smaller region leaves out.
void run_on_team(const std::function<void()>& work) {
  const auto body = [](void* data) { (*static_cast<const std::function<void()>*>(data))(); };
  run_region(body, const_cast<std::function<void()>*>(&work), 0, 0);
}

}  // namespace

void find_torch_team(const char* extension) {
  // GNU's OpenMP hangs in a forked child.
  if (may_be_a_fork()) return;
  pthread_atfork(nullptr, nullptr, [] { run_region = nullptr; });
  void* const library = dlopen(extension, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;
  // In the loader's order, since a preloaded OpenMP replaces torch's own.
  const auto find = [&](const char* name) {
    void* const global = dlsym(RTLD_DEFAULT, name);
    return global != nullptr ? global : dlsym(library, name);
  };
  max_threads = reinterpret_cast<decltype(max_threads)>(find("omp_get_max_threads"));
  run_region = reinterpret_cast<decltype(run_region)>(find("GOMP_parallel"));
}

std::optional<TeamScope> borrow_torch_team() {
  if (run_region == nullptr || max_threads == nullptr) return std::nullopt;
  return std::optional<TeamScope>(std::in_place, max_threads(), run_on_team);
}

}  // namespace linsparse::python
