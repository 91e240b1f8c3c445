// Timing two calls against each other.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>

namespace linsparse::bench {

using Call = std::function<void()>;

struct Times {
  double ours;
  double peer;
};

/// Each iteration of `state` gives both a turn, so that a noisy spell hits them alike. A turn warms
/// the caches with one call and then times more. Returns the median seconds a call, and sets the
/// counters `ours_ms`, `peer_ms` and `ratio`.
Times compete(benchmark::State& state, const Call& ours, const Call& peer);

/// The shortest of some calls, in seconds.
double best_time(const Call& call, int calls = 7);

}  // namespace linsparse::bench
