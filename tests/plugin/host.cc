// Loads, runs and unloads a plugin again and again. No thread may be left in its code.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "expected %s\n", what);
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "the plugin's path");
  for (int round = 0; round < 20; ++round) {
    void* const plugin = dlopen(argv[1], RTLD_NOW);
    require(plugin != nullptr, "the plugin to load");
    require(reinterpret_cast<bool (*)()>(dlsym(plugin, "run_plugin"))(), "the plugin to run");
    if (round % 2 == 1) usleep(2000);  // Its threads are then asleep, and otherwise polling.
    dlclose(plugin);
    require(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr, "the plugin to be unloaded");
    usleep(1000);
  }
  // Nor may a fork handler be left.
  const pid_t child = fork();
  if (child == 0) _exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  require(status == 0, "a forked child to live");
}
