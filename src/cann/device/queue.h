// Queuing work on streams, and waiting for it.
//
// No thread of ours runs a stream. A task stays queued until the program waits for it, and then
// runs in the thread that waits. So whatever is still queued is exactly what the program cannot
// know to have finished, and to touch its memory is a race whatever the timing.
#pragma once

#include <functional>
#include <stdexcept>

#include "cann/device/card.h"

namespace linsparse::cann {

/// What a kernel throws when it refuses the values in one of its regions.
struct BadValues : std::runtime_error {
  BadValues(std::size_t at_fault, const std::string& cause_and_cure)
      : std::runtime_error(cause_and_cure), region(at_fault) {}

  std::size_t region;
};

/// Throws if the task races with queued work of another stream.
void enqueue(Stream& stream, Task task);

/// Makes the stream's later tasks follow `work`.
void enqueue_wait(LockedCard& card, Stream& stream, const Positions& work);

/// Throws if queued work races with the host using the region now.
void check_host_access(const Region& region);

/// All that is queued on the stream, and all that it follows.
Positions work_of(const Stream& stream);

/// The same for every stream that `selects` accepts.
Positions work_of(LockedCard& card, const std::function<bool(const Stream&)>& selects);

/// Runs the work, and releases the lock meanwhile. Then calls `afterwards`, and throws if a task
/// has failed.
void wait_for(LockedCard& card, const Positions& work,
              const std::function<void()>& afterwards = {});

}  // namespace linsparse::cann
