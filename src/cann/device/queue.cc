#include "cann/device/queue.h"

#include <algorithm>

#include "cann/device/failure.h"

namespace linsparse::cann {
namespace {

std::string_view verb(bool writes) { return writes ? "writes" : "reads"; }

std::size_t digest_of(const std::uint8_t* bytes, Index size) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)});
}

PendingUse use_of(const Stream& stream, std::uint64_t position, const Task& task,
                  const Region& region) {
  return {region.extent, region.writes(), stream.handle, position, task.call, region.name};
}

void merge(const Positions& source, Positions& target) {
  for (const auto& [stream, position] : source) target[stream] = std::max(target[stream], position);
}

/// Runs a task whose blocks are all live, without the lock.
void run_unlocked(LockedCard& card, const Task& task) {
  Pointers pointers;
  std::vector<std::shared_ptr<Storage>> held;  // Another thread may free a block meanwhile.
  pointers.reserve(task.regions.size());
  held.reserve(task.regions.size());
  for (const Region& region : task.regions) {
    const bool used = region.block && region.access != Access::scratch;
    pointers.push_back(used ? region.open() : nullptr);
    if (used) held.push_back(region.block->storage);
  }
  card.unlocked([&] {
    for (std::size_t i = 0; i < pointers.size(); ++i) {
      const Region& region = task.regions[i];
      if (!region.digest || *region.digest == digest_of(pointers[i], region.extent.length))
        continue;
      mistake(
          text("the host changed {}, in {}, after the copy was queued. Wait for the stream "
               "before you write to that memory",
               region.name, region.block->describe()));
    }
    if (task.run) task.run(pointers);
  });
}

/// Leaves the pattern in the device memory that the task used with this access.
void erase_regions(const Task& task, Access access) {
  for (const Region& region : task.regions) {
    if (region.access != access || !region.block) continue;
    const Block& block = *region.block;
    if (block.freed || block.is_pinned()) continue;
    const auto& [offset, length, axes] = region.extent;
    for (Index i = 0; i < axes[1].count; ++i) {
      for (Index j = 0; j < axes[0].count; ++j) {
        const Index start = offset + i * axes[1].stride + j * axes[0].stride;
        block.storage->erase(start, start + length);
      }
    }
  }
}

/// Returns why the task failed, if that is an error.
std::optional<std::string> run_task(LockedCard& card, const Task& task) {
  std::optional<std::string> fault;
  try {
    for (const Region& region : task.regions) {
      if (!region.block || !region.block->freed) continue;
      mistake(
          text("{} is in {} that was freed while this work was queued. Freeing waits for "
               "nothing, so call aclrtSynchronizeStream first",
               region.name, region.block->describe()));
    }
    run_unlocked(card, task);
    erase_regions(task, Access::scratch);
    return fault;
  } catch (const BadValues& refusal) {
    // The vendor's samples compute on memory that they never filled. That gives garbage, no error.
    const Region& region = task.regions.at(refusal.region);
    if (region.block->freed || !is_unwritten(region.open(), region.extent.length)) {
      fault = text("{}, in {}, {}", region.name, region.block->describe(), refusal.what());
    }
  } catch (...) {
    fault = current_failure(Interface::ascendcl).what();
  }
  erase_regions(task, Access::write);
  return fault;
}

void run_first_task(LockedCard& card, Stream& stream) {
  const Task& task = stream.tasks.front();
  const std::uint64_t position = stream.finished + 1;
  stream.running = true;
  const std::optional<std::string> fault = run_task(card, task);
  stream.running = false;
  if (fault) {
    stream.faults.push_back(
        {text("work queued by {} failed: {}", task.call, *fault), position, task.queued_by});
  }
  for (const Region& region : task.regions) {
    if (region.block) region.block->pending.remove(use_of(stream, position, task, region));
  }
  stream.tasks.pop_front();
  stream.finished = position;
  card->task_finished.notify_all();
}

/// A task waits only for work that was queued before it, so this recurses at most once a stream.
void run_until(LockedCard& card, aclrtStream handle, std::uint64_t position) {
  const auto* const found = card->streams.find(handle);
  if (found == nullptr) return;  // Destroying it waited for its work.
  const std::shared_ptr<Stream> stream = *found;
  while (stream->finished < position) {
    if (stream->running) {
      card.await_finished_task();
    } else if (Positions& waits_for = stream->tasks.front().waits_for; !waits_for.empty()) {
      const std::uint64_t finished = stream->finished;
      for (const auto& [other, awaited] : Positions(waits_for)) run_until(card, other, awaited);
      // Another thread may have got further while the lock was released.
      if (stream->finished == finished) stream->tasks.front().waits_for.clear();
    } else {
      run_first_task(card, *stream);
    }
  }
}

/// Appends the messages of the faults up to `position` that this thread has not been told of.
void take_faults(Stream& stream, std::uint64_t position, std::vector<std::string>& messages) {
  const std::thread::id self = std::this_thread::get_id();
  std::vector<Fault> kept;
  for (Fault& fault : stream.faults) {
    if (fault.position <= position &&
        std::find(fault.told.begin(), fault.told.end(), self) == fault.told.end()) {
      messages.push_back(fault.message);
      if (fault.queued_by == self) continue;
      fault.told.push_back(self);
    }
    kept.push_back(std::move(fault));
  }
  stream.faults = std::move(kept);
}

}  // namespace

void enqueue(Stream& stream, Task task) {
  for (Region& region : task.regions) {
    if (!region.block) continue;
    const PendingUses& pending = region.block->pending;
    if (const PendingUse* const other =
            pending.find_race(region.extent, region.writes(), stream.handle, stream.after)) {
      mistake(
          text("this {} {}, in {}, which {} on another stream {} as {}, and nothing orders the "
               "two. Use aclrtRecordEvent and aclrtStreamWaitEvent, wait with "
               "aclrtSynchronizeStream, or give each stream memory of its own",
               verb(region.writes()), region.name, region.block->describe(), other->call,
               verb(other->writes), other->tensor));
    }
    // Pinned bytes must stay as they are until the copy runs, unless earlier work will write them.
    if (region.block->is_pinned() && pending.find_race(region.extent, false) == nullptr) {
      region.digest = digest_of(region.open(), region.extent.length);
    }
  }
  const Task& queued = stream.tasks.emplace_back(std::move(task));
  for (const Region& region : queued.regions) {
    if (region.block) region.block->pending.add(use_of(stream, stream.queued(), queued, region));
  }
}

void enqueue_wait(LockedCard& card, Stream& stream, const Positions& work) {
  enqueue(stream, {"aclrtStreamWaitEvent", {}, {}, work});
  merge(work, stream.after);
  for (auto entry = stream.after.begin(); entry != stream.after.end();) {
    entry = card->streams.find(entry->first) ? std::next(entry) : stream.after.erase(entry);
  }
}

void check_host_access(const Region& region) {
  if (!region.block) return;
  const PendingUse* const use = region.block->pending.find_race(region.extent, region.writes());
  if (use == nullptr) return;
  mistake(
      text("this {} {}, in {}, but work queued by {} {} it as {}, and nothing has waited for "
           "that. Call aclrtSynchronizeStream on its stream first",
           verb(region.writes()), region.name, region.block->describe(), use->call,
           verb(use->writes), use->tensor));
}

Positions work_of(const Stream& stream) {
  Positions work = stream.after;
  work[stream.handle] = stream.queued();
  return work;
}

Positions work_of(LockedCard& card, const std::function<bool(const Stream&)>& selects) {
  Positions work;
  for (const auto& [handle, stream] : card->streams) {
    if (selects(*stream)) merge(work_of(*stream), work);
  }
  return work;
}

void wait_for(LockedCard& card, const Positions& work, const std::function<void()>& afterwards) {
  std::vector<std::string> faults;
  for (const auto& [handle, position] : work) {
    run_until(card, handle, position);
    if (const auto* const stream = card->streams.find(handle)) {
      take_faults(**stream, position, faults);
    }
  }
  if (afterwards) afterwards();
  if (faults.empty()) return;
  throw DeviceFailure(ACL_ERROR_RT_AICORE_EXCEPTION,
                      faults.size() == 1
                          ? faults[0]
                          : text("{} (the first of {} failures)", faults[0], faults.size()));
}

}  // namespace linsparse::cann
