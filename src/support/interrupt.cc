#include "support/interrupt.h"

#include <ctime>
#include <utility>

namespace linsparse {
namespace {

constexpr std::chrono::milliseconds kBetweenQuestions{100};

thread_local InterruptScope* own_scope = nullptr;
/// That of the caller whom this thread helps.
thread_local const InterruptScope* watched_scope = nullptr;

std::chrono::nanoseconds rough_time() {
#ifdef CLOCK_MONOTONIC_COARSE
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
#else
  return std::chrono::steady_clock::now().time_since_epoch();
#endif
}

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)),
      outer_(std::exchange(own_scope, this)),
      next_question_(rough_time() + kBetweenQuestions) {}

InterruptScope::~InterruptScope() { own_scope = outer_; }

InterruptWatch::InterruptWatch(const InterruptScope* scope)
    : outer_(std::exchange(watched_scope, scope)) {}

InterruptWatch::~InterruptWatch() { watched_scope = outer_; }

const InterruptScope* InterruptWatch::current() {
  return own_scope != nullptr ? own_scope : watched_scope;
}

bool InterruptWatch::should_stop() {
  InterruptScope* const own = own_scope;
  if (own == nullptr) return watched_scope != nullptr && watched_scope->stopped_;
  if (!own->stopped_ && rough_time() >= own->next_question_) {
    own->stopped_ = own->should_stop_();
    own->next_question_ = rough_time() + kBetweenQuestions;
  }
  return own->stopped_;
}

void check_interrupt() {
  if (InterruptWatch::should_stop()) throw Interrupted();
}

}  // namespace linsparse
