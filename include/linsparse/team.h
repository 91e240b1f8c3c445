// Running on a program's own threads. OpenMP's spin for milliseconds after a region, and would keep
// the library's off their cores, so a program that alternates between the two should lend them:
//
//     const TeamScope scope(omp_get_max_threads(), [](const auto& work) {
//     #pragma omp parallel
//       work();
//     });
#pragma once

#include <functional>

namespace linsparse {

/// While it lives, this thread's calls that want at most `size` threads run on the team.
class TeamScope {
 public:
  /// Calls `work`, which does not throw, once on each of the team's threads, and waits for them.
  using Run = std::function<void(const std::function<void()>& work)>;

  TeamScope(int size, Run run);
  ~TeamScope();
  TeamScope(const TeamScope&) = delete;
  TeamScope& operator=(const TeamScope&) = delete;

  int size() const { return size_; }
  void run(const std::function<void()>& work) const { run_(work); }

 private:
  int size_;
  Run run_;
  const TeamScope* outer_;
};

}  // namespace linsparse
