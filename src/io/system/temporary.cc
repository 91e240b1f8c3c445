#include "io/system/temporary.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <utility>

namespace linsparse::files {
namespace {

// Untracked, nothing is shared between threads, so a fork cannot inherit a held lock.
std::atomic<bool> tracking{false};

// A signal handler may not take a mutex. It cannot find this flag held by its own thread, because
// a holder blocks signals.
std::atomic_flag busy = ATOMIC_FLAG_INIT;
thread_local int nesting = 0;
Temporary* newest = nullptr;

void acquire() {
  constexpr timespec kPause{0, 50'000};
  while (busy.test_and_set(std::memory_order_acquire)) nanosleep(&kPause, nullptr);
}

}  // namespace

void track_files() { tracking = true; }

bool is_tracking_files() { return tracking; }

Uninterrupted::Uninterrupted() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous_mask_);
  if (nesting++ == 0 && tracking) acquire();
}

Uninterrupted::~Uninterrupted() {
  if (--nesting == 0 && tracking) busy.clear(std::memory_order_release);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

Temporary::Temporary(Path path) : path_(std::move(path)) {
  if (!tracking) return;
  const Uninterrupted guard;
  older_ = std::exchange(newest, this);
  if (older_ != nullptr) older_->newer_ = this;
}

Temporary::~Temporary() {
  const Uninterrupted guard;
  remove();
  if (older_ != nullptr) older_->newer_ = newer_;
  if (newer_ != nullptr) newer_->older_ = older_;
  if (newest == this) newest = older_;
}

void Temporary::keep() {
  const Uninterrupted guard;
  kept_ = true;
}

void Temporary::remove() const {
  if (!kept_ && unlink(path_.c_str()) != 0) rmdir(path_.c_str());
}

void remove_unfinished_outputs() {
  if (nesting == 0) acquire();
  for (const Temporary* item = newest; item != nullptr; item = item->older_) item->remove();
}

}  // namespace linsparse::files
