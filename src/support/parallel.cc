// A pool of threads that start on first use and help whoever calls `parallel_for`.
//
// A caller works on its own tasks and never waits for a helper to arrive, which is why calls may
// nest. OpenMP would be shorter, but hangs in a forked child; here a child starts a new pool.
#include "support/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "linsparse/options.h"
#include "linsparse/team.h"
#include "support/cores.h"
#include "support/text.h"

namespace linsparse {
namespace {

/// Less work than this does not repay waking a thread.
constexpr double kNanosecondsPerThread = 20'000;

/// A thread polls this long before it sleeps, as a caller's next call often follows at once.
constexpr std::chrono::microseconds kPollTime{100};

/// A caller that waits for its helpers looks this often whether they should stop.
constexpr std::chrono::milliseconds kWaitTime{50};

template <class Condition>
void poll_briefly(Condition done) {
  const auto deadline = std::chrono::steady_clock::now() + kPollTime;
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

class Job {
 public:
  Job(Index tasks, detail::TaskFunction function, const void* closure)
      : function_(function), closure_(closure), end_(tasks) {}

  void work(int worker) {
    const InterruptWatch watch(scope_);
    for (Index task = next_++; task < end_; task = next_++) {
      try {
        check_interrupt();
        function_(closure_, task, worker);
      } catch (...) {
        const std::lock_guard lock(failure_mutex_);
        if (task < end_) {
          end_ = task;
          failure_ = std::current_exception();
        }
      }
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  // The pool's mutex guards changes to these.
  int vacancies = 0;
  std::atomic<int> helpers{0};

 private:
  detail::TaskFunction function_;
  const void* closure_;
  const InterruptScope* scope_ = InterruptWatch::current();
  std::atomic<Index> next_{0};
  std::atomic<Index> end_;  // Falls to the lowest task that failed.
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

class Pool {
 public:
  /// Starts up to `wanted` helpers, and returns how many of them the system has granted.
  int grant(int wanted) {
    const std::lock_guard lock(mutex_);
    static_cast<void>(grow_to(wanted));
    return std::min(wanted, static_cast<int>(threads_.size()));
  }

  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    if (const std::error_code refusal = grow_to(helpers)) {
      fail(Status::out_of_resources, "cannot start thread {} of {}: {}; ask for fewer threads",
           threads_.size() + 2, helpers + 1, refusal.message());
    }
    placement_.update(threads_);
    job.vacancies = helpers;
    open_jobs_.push_back(&job);
    has_open_jobs_ = true;
    lock.unlock();
    for (int i = 0; i < helpers; ++i) job_opened_.notify_one();

    job.work(0);

    lock.lock();
    close(job);
    lock.unlock();
    const auto is_done = [&] { return job.helpers == 0; };
    poll_briefly(is_done);
    for (lock.lock(); !helper_left_.wait_for(lock, kWaitTime, is_done); lock.lock()) {
      lock.unlock();
      InterruptWatch::should_stop();  // The helpers see the answer.
    }
  }

  /// Ends the threads before their code is unloaded; later calls work alone. If some are at work,
  /// then the process is exiting under its other threads, and we must not hold that up.
  void retire() {
    std::unique_lock lock(mutex_);
    if (at_work_ > 0 || !open_jobs_.empty()) return;
    retired_ = true;
    std::vector<std::thread> threads = std::exchange(threads_, {});
    open_jobs_.shrink_to_fit();
    lock.unlock();
    job_opened_.notify_all();
    for (std::thread& thread : threads) {
      // A signal handler may call `exit` on any thread.
      thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
    }
  }

 private:
  std::error_code grow_to(std::size_t threads) {
    try {
      while (threads_.size() < threads && !retired_) threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error& error) {
      return error.code();
    }
    return {};
  }

  void close(Job& job) {
    open_jobs_.erase(std::remove(open_jobs_.begin(), open_jobs_.end(), &job), open_jobs_.end());
    has_open_jobs_ = !open_jobs_.empty();
  }

  void serve() {
    for (;;) {
      poll_briefly([&] { return has_open_jobs_.load(); });
      std::unique_lock lock(mutex_);
      job_opened_.wait(lock, [&] { return !open_jobs_.empty() || retired_; });
      if (retired_) return;
      Job& job = *open_jobs_.front();
      const int worker = job.vacancies--;
      if (job.vacancies == 0) close(job);
      ++job.helpers;
      ++at_work_;
      lock.unlock();

      job.work(worker);

      lock.lock();
      --at_work_;
      if (--job.helpers == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  std::atomic<bool> has_open_jobs_{false};
  std::vector<std::thread> threads_;
  Placement placement_;
  int at_work_ = 0;
  bool retired_ = false;
};

/// The pool is never destroyed: other threads may call it while the process exits, and in a forked
/// child its locks may be held by threads that no longer exist.
Pool& pool() {
  alignas(Pool) static char storage[sizeof(Pool)];
  static const struct Owner {
    Owner() {
      new (storage) Pool;
      pthread_atfork(nullptr, nullptr, [] { new (storage) Pool; });
    }
    ~Owner() { pool().retire(); }  // At `exit` or `dlclose`.
  } owner;
  return *std::launder(reinterpret_cast<Pool*>(storage));
}

thread_local const TeamScope* lent_team = nullptr;

void run_on_team(Job& job, int threads) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> helpers{0};
  const auto work = [&] {
    const TeamScope busy(0, nullptr);  // Nested calls use the pool.
    const int worker = std::this_thread::get_id() == caller ? 0 : ++helpers;
    if (worker < threads) job.work(worker);
  };
  lent_team->run(std::cref(work));
  work();  // In case the team ran nothing.
}

}  // namespace

TeamScope::TeamScope(int size, Run run)
    : size_(size), run_(std::move(run)), outer_(std::exchange(lent_team, this)) {}

TeamScope::~TeamScope() { lent_team = outer_; }

int thread_count(int requested, Index tasks, double nanoseconds) {
  if (requested < 0 || requested > kMaxThreads) {
    fail(Status::invalid_param, "threads: expected 1 to {}, or 0 for all cores, found {}",
         kMaxThreads, requested);
  }
  const Index worthwhile = std::min(tasks, static_cast<Index>(nanoseconds / kNanosecondsPerThread));
  if (worthwhile <= 1) return 1;
  if (requested > 0) return static_cast<int>(std::min<Index>(worthwhile, requested));
  return 1 + pool().grant(static_cast<int>(std::min<Index>(worthwhile, usable_cores())) - 1);
}

void detail::parallel_for(Index tasks, int threads, TaskFunction function, const void* closure) {
  if (threads <= 1 || tasks <= 1) {
    for (Index task = 0; task < tasks; ++task) {
      check_interrupt();
      function(closure, task, 0);
    }
    return;
  }
  Job job(tasks, function, closure);
  threads = static_cast<int>(std::min<Index>(threads, tasks));
  if (lent_team != nullptr && lent_team->size() >= threads) {
    run_on_team(job, threads);
  } else {
    pool().run(job, threads - 1);
  }
  job.rethrow_failure();
}

}  // namespace linsparse
