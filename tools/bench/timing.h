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

/// Warms the caches with a call or more, and then times some. Returns the seconds a call.
double take_turn(const Call& call);

/// Each iteration of `state` gives both a turn, so that a noisy spell hits them alike. Returns the
/// median seconds a call, and sets the counters `ours_ms`, `peer_ms` and `ratio`.
Times compete(benchmark::State& state, const Call& ours, const Call& peer);

/// The shortest of some calls, in seconds.
double best_time(const Call& call, int calls = 7);

}  // namespace linsparse::bench
