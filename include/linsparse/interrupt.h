// Stopping a long call from outside, as Ctrl-C does in Python.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

namespace linsparse {

/// What a stopped call throws. It is no `std::exception`, so that code which collects faults and
/// carries on lets it through. Outputs then mean nothing, and no file is left half written.
struct Interrupted {};

/// While it lives, a long call that this thread makes asks `should_stop`, on this thread, about ten
/// times a second. After a true, that call and every later one throw `Interrupted`.
class InterruptScope {
 public:
  /// `should_stop` must not throw.
  explicit InterruptScope(std::function<bool()> should_stop);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  friend class InterruptWatch;

  std::function<bool()> should_stop_;
  InterruptScope* outer_;
  std::chrono::nanoseconds next_question_;
  std::atomic<bool> stopped_{false};
};

/// Throws `Interrupted` if this thread should stop. It takes a few nanoseconds, for long loops.
void check_interrupt();

}  // namespace linsparse
