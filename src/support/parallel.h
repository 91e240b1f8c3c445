// Running independent tasks on the library's threads.
#pragma once

#include <algorithm>

#include "linsparse/view.h"
#include "support/interrupt.h"

namespace linsparse {

/// The threads worth using for `tasks` tasks that would take one thread about `nanoseconds` in
/// all: at most `requested`, where 0 means `usable_cores()` or as many as the system grants.
/// Throws if `requested` is invalid.
int thread_count(int requested, Index tasks, double nanoseconds);

namespace detail {
using TaskFunction = void (*)(const void* closure, Index task, int worker);
void parallel_for(Index tasks, int threads, TaskFunction function, const void* closure);
}  // namespace detail

/// Calls `body(task, worker)` for each task in `0 … tasks − 1`, handing them out in order. No two
/// calls with the same worker, which is below `threads`, overlap. If tasks throw, the lowest one's
/// exception is rethrown, so errors do not depend on timing. Calls may nest and may overlap.
/// Each task is preceded by `check_interrupt`.
template <class Body>
void parallel_for(Index tasks, int threads, const Body& body) {
  const auto call = [](const void* closure, Index task, int worker) {
    (*static_cast<const Body*>(closure))(task, worker);
  };
  detail::parallel_for(tasks, threads, call, &body);
}

/// The same, but a worker takes a run of neighbouring tasks at a time, so that it reads and writes
/// memory in long stretches.
template <class Body>
void parallel_for_runs(Index tasks, int threads, const Body& body) {
  constexpr Index kLongestRun = 64;
  const Index run = std::clamp<Index>(tasks / (Index{8} * threads), 1, kLongestRun);
  parallel_for((tasks + run - 1) / run, threads, [&](Index number, int worker) {
    for (Index task = number * run; task < std::min(tasks, (number + 1) * run); ++task) {
      body(task, worker);
    }
  });
}

}  // namespace linsparse
