#include "timing.h"

#include <algorithm>
#include <chrono>
#include <vector>

namespace linsparse::bench {
namespace {

/// Seconds a call, over at least `least` seconds.
double time_calls(const Call& call, double least) {
  const auto start = std::chrono::steady_clock::now();
  for (int calls = 1;; ++calls) {
    call();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (time.count() >= least) return time.count() / calls;
  }
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

double take_turn(const Call& call) {
  constexpr double kTurnSeconds = 0.004;
  constexpr double kTooLongToFeelTheCache = 0.05;
  const double warm_up = time_calls(call, kTurnSeconds / 2);
  return warm_up > kTooLongToFeelTheCache ? warm_up : time_calls(call, kTurnSeconds);
}

Times compete(benchmark::State& state, const Call& ours, const Call& peer) {
  std::vector<double> our_times;
  std::vector<double> peer_times;
  while (state.KeepRunning()) {
    our_times.push_back(take_turn(ours));
    peer_times.push_back(take_turn(peer));
    state.SetIterationTime(our_times.back());
  }
  const Times times = {median(our_times), median(peer_times)};
  state.counters["ours_ms"] = times.ours * 1e3;
  state.counters["peer_ms"] = times.peer * 1e3;
  state.counters["ratio"] = times.peer / times.ours;
  return times;
}

double best_time(const Call& call, int calls) {
  double best = time_calls(call, 0);
  for (int i = 1; i < calls; ++i) best = std::min(best, time_calls(call, 0));
  return best;
}

}  // namespace linsparse::bench
