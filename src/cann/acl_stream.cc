// AscendCL: streams and events.
#include <chrono>

#include "cann/device/failure.h"
#include "cann/device/queue.h"

using namespace linsparse;
using namespace linsparse::cann;

namespace {

Event& find_event(LockedCard& card, aclrtEvent handle, std::string_view name = "event") {
  require_pointer(handle, name);
  if (Event* const event = card->events.find(handle)) return *event;
  mistake(text("{} was destroyed, or is no event. Use one that aclrtCreateEvent made", name));
}

std::chrono::nanoseconds time_reached(const Event& event, std::string_view name) {
  if (!event.time) mistake(text("{} was never recorded. Call aclrtRecordEvent first", name));
  if (*event.time == 0) {
    mistake(text("nothing has waited for {}. Call aclrtSynchronizeEvent first", name));
  }
  return std::chrono::nanoseconds(*event.time);
}

}  // namespace

aclError aclrtCreateStream(aclrtStream* stream) {
  return guarded(Interface::ascendcl, __func__, [&] {
    require_pointer(stream, "stream");
    LockedCard card;
    card->current_context();
    *stream = card->add_stream(Card::current_handle());
  });
}

aclError aclrtDestroyStream(aclrtStream handle) {
  return guarded(Interface::ascendcl, __func__, [&] {
    require_pointer(handle, "stream");
    LockedCard card;
    Stream& stream = card->current_stream(handle);
    stream.context = nullptr;  // No thread can queue more from here on.
    wait_for(card, work_of(stream), [&] { card->streams.erase(handle); });
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    wait_for(card, work_of(card->current_stream(stream)));
  });
}

aclError aclrtSynchronizeDevice() {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    const int device = card->current_context().device;
    wait_for(card, work_of(card, [&](const Stream& stream) { return stream.device == device; }));
  });
}

aclError aclrtCreateEvent(aclrtEvent* event) {
  return guarded(Interface::ascendcl, __func__, [&] {
    require_pointer(event, "event");
    LockedCard card;
    card->current_context();
    *event = card->events.add({});
  });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    find_event(card, event);
    card->events.erase(event);
  });
}

aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream stream_handle) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    Event& event = find_event(card, handle);
    Stream& stream = card->current_stream(stream_handle);
    const auto time = std::make_shared<std::atomic<std::int64_t>>(0);
    const auto note_time = [time](const Pointers&) {
      *time = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    };
    enqueue(stream, {"aclrtRecordEvent", {}, note_time});
    event = {work_of(stream), time};
  });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    // A copy, because another thread may record the event again during the wait.
    wait_for(card, Positions(find_event(card, event).work));
  });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    const Positions& work = find_event(card, event).work;
    enqueue_wait(card, card->current_stream(stream), work);
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent start, aclrtEvent end) {
  return guarded(Interface::ascendcl, __func__, [&] {
    require_pointer(ms, "ms");
    LockedCard card;
    const Event& first = find_event(card, start, "start");
    const Event& last = find_event(card, end, "end");
    const std::chrono::nanoseconds began = time_reached(first, "start");
    *ms = std::chrono::duration<float, std::milli>(time_reached(last, "end") - began).count();
  });
}
