// A pool of threads that start on first use and help whoever calls `parallel_for`.
//
// A caller works on its own tasks and never waits for a helper to arrive, which is why calls may
// nest. OpenMP would be shorter, but hangs in a forked child; here a child starts a new pool.
#include "support/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "linsparse/options.h"
#include "support/text.h"

namespace linsparse {
namespace {

/// Less work than this does not repay waking a thread.
constexpr double kNanosecondsPerThread = 20'000;

/// A thread polls this long before it sleeps, as a caller's next call often follows at once.
constexpr std::chrono::microseconds kPollTime{100};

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
    for (Index task = next_++; task < end_; task = next_++) {
      try {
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
  std::atomic<Index> next_{0};
  std::atomic<Index> end_;  // Falls to the lowest task that failed.
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

class Pool {
 public:
  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    grow_to(helpers);
    job.vacancies = helpers;
    open_jobs_.push_back(&job);
    has_open_jobs_ = true;
    lock.unlock();
    for (int i = 0; i < helpers; ++i) job_opened_.notify_one();

    job.work(0);

    lock.lock();
    close(job);
    lock.unlock();
    poll_briefly([&] { return job.helpers == 0; });
    lock.lock();
    helper_left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  void grow_to(int threads) {
    for (; threads_ < threads; ++threads_) {
      try {
        std::thread([this] { serve(); }).detach();
      } catch (const std::system_error& error) {
        fail(Status::out_of_resources, "cannot start thread {} of {}: {}; ask for fewer threads",
             threads_ + 2, threads + 1, error.what());
      }
    }
  }

  void close(Job& job) {
    open_jobs_.erase(std::remove(open_jobs_.begin(), open_jobs_.end(), &job), open_jobs_.end());
    has_open_jobs_ = !open_jobs_.empty();
  }

  [[noreturn]] void serve() {
    for (;;) {
      poll_briefly([&] { return has_open_jobs_.load(); });
      std::unique_lock lock(mutex_);
      job_opened_.wait(lock, [&] { return !open_jobs_.empty(); });
      Job& job = *open_jobs_.front();
      const int worker = job.vacancies--;
      if (job.vacancies == 0) close(job);
      ++job.helpers;
      lock.unlock();

      job.work(worker);

      lock.lock();
      if (--job.helpers == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  std::atomic<bool> has_open_jobs_{false};
  int threads_ = 0;
};

/// The pool is never destroyed: its threads may outlive `main`, and in a forked child its locks
/// may be held by threads that no longer exist.
Pool& pool() {
  alignas(Pool) static char storage[sizeof(Pool)];
  static Pool* const instance = [] {
    pthread_atfork(nullptr, nullptr, [] { new (storage) Pool; });
    return new (storage) Pool;
  }();
  return *instance;
}

}  // namespace

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, kMaxThreads);
}

int thread_count(int requested, Index tasks, double nanoseconds) {
  if (requested < 0 || requested > kMaxThreads) {
    fail(Status::invalid_param, "threads: expected 1 to {}, or 0 for all cores, found {}",
         kMaxThreads, requested);
  }
  const Index worthwhile = std::min(tasks, static_cast<Index>(nanoseconds / kNanosecondsPerThread));
  if (worthwhile <= 1) return 1;
  return static_cast<int>(std::min<Index>(worthwhile, requested == 0 ? usable_cores() : requested));
}

void detail::parallel_for(Index tasks, int threads, TaskFunction function, const void* closure) {
  if (threads <= 1 || tasks <= 1) {
    for (Index task = 0; task < tasks; ++task) function(closure, task, 0);
    return;
  }
  Job job(tasks, function, closure);
  pool().run(job, static_cast<int>(std::min<Index>(threads, tasks)) - 1);
  job.rethrow_failure();
}

}  // namespace linsparse
