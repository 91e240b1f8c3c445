// The state of the emulated card, under one lock.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cann/device/handles.h"
#include "cann/device/operand.h"
#include "cann/device/process_wide.h"

namespace linsparse::cann {

/// The host address of each of a task's regions; null for one that is empty or a workspace.
using Pointers = std::vector<std::uint8_t*>;

/// A kernel, a copy, an event's record or a wait for an event.
struct Task {
  std::string call;  ///< What queued it.
  std::vector<Region> regions = {};
  std::function<void(const Pointers&)> run = {};
  Positions waits_for = {};
  std::thread::id queued_by = std::this_thread::get_id();
};

/// A task that failed. Each thread that waits for it is told once, until the thread that queued it
/// has been told.
struct Fault {
  std::string message;
  std::uint64_t position;
  std::thread::id queued_by;
  std::vector<std::thread::id> told = {};
};

struct Stream {
  aclrtStream handle = nullptr;
  aclrtContext context = nullptr;
  int device = 0;
  std::deque<Task> tasks;  ///< Those that have not finished.
  std::uint64_t finished = 0;
  bool running = false;  ///< Whether a thread is running the first task.
  Positions after;       ///< The work of other streams that a new task is sure to follow.
  std::vector<Fault> faults;

  std::uint64_t queued() const { return finished + tasks.size(); }
};

struct Event {
  Positions work;  ///< Empty until it is recorded.
  /// When its stream reached it, in nanoseconds of the steady clock; 0 before.
  std::shared_ptr<std::atomic<std::int64_t>> time;
};

struct Context {
  int device = 0;
  aclrtStream default_stream = nullptr;
};

struct Device {
  aclrtContext default_context = nullptr;
  int times_set = 0;
  bool opened_by_context = false;  ///< Whether aclrtCreateContext has used it since its reset.
};

struct Card {
  std::mutex mutex;
  std::condition_variable task_finished;
  Memory memory;
  std::array<Device, kDeviceCount> devices;
  Handles<Context> contexts;
  Handles<std::shared_ptr<Stream>> streams;  ///< A thread that waits keeps its stream alive.
  Handles<Event> events;

  /// The calling thread's context, which may be null or destroyed.
  static aclrtContext& current_handle();
  /// Throws if there is none.
  Context& current_context();

  aclrtContext add_context(int device);
  aclrtStream add_stream(aclrtContext context);

  /// Null is the default stream. Throws unless it is a live stream of the current context.
  Stream& current_stream(aclrtStream stream);
};

/// Holds the card's lock. Kernels and copies run without it, so that threads work side by side.
class LockedCard {
 public:
  Card* operator->() const { return &card_; }

  template <class Body>
  void unlocked(const Body& body) {
    const std::unique_ptr<LockedCard, void (*)(LockedCard*)> relock(
        this, [](LockedCard* self) { self->lock_.lock(); });
    lock_.unlock();
    body();
  }

  void await_finished_task() { card_.task_finished.wait(lock_); }

 private:
  Card& card_ = process_wide<Card>();
  std::unique_lock<std::mutex> lock_{card_.mutex};
};

}  // namespace linsparse::cann
