// AscendCL: starting and stopping, devices and contexts.
#include <algorithm>
#include <utility>

#include "cann/device/failure.h"
#include "cann/device/queue.h"
#include "cann/launch.h"

using namespace linsparse;
using namespace linsparse::cann;

namespace {

enum class Phase { fresh, initialized, finalized };
std::atomic<Phase> phase{Phase::fresh};

Device& find_device(LockedCard& card, int id) {
  if (id >= 0 && id < kDeviceCount) return card->devices.at(id);
  throw Failure(ACL_ERROR_RT_INVALID_DEVICEID,
                text("expected a device from 0 to {}, found {}", kDeviceCount - 1, id));
}

Context& find_context(LockedCard& card, aclrtContext handle) {
  require_pointer(handle, "context");
  if (Context* const context = card->contexts.find(handle)) return *context;
  throw Failure(ACL_ERROR_RT_CONTEXT_NULL, "the context was destroyed or reset, or is no context");
}

/// Waits for the context's work, and destroys its streams.
void destroy_context(LockedCard& card, aclrtContext context) {
  card->contexts.erase(context);  // No thread can queue more from here on.
  std::vector<aclrtStream> streams;
  const Positions work = work_of(card, [&](const Stream& stream) {
    if (stream.context == context) streams.push_back(stream.handle);
    return stream.context == context;
  });
  wait_for(card, work, [&] {
    for (aclrtStream stream : streams) card->streams.erase(stream);
  });
}

/// Programs ask these questions to learn whether there is a context, so "none" is not printed.
template <class Result, class Answer>
aclError ask_current_context(std::string_view call, Result* result, const Answer& answer) {
  if (result == nullptr) return report(call, {ACL_ERROR_INVALID_PARAM, "the argument is null"});
  try {
    *result = answer(LockedCard()->current_context());
    return ACL_SUCCESS;
  } catch (...) {
    return remember(call, current_failure(Interface::ascendcl));
  }
}

}  // namespace

aclError aclInit(const char* /*config_path*/) {
  // A mistake in the environment shows here, before the program has done any work.
  const int status = guarded(Interface::ascendcl, __func__, options_from_environment);
  if (status != ACL_SUCCESS) return status;
  if (phase.exchange(Phase::initialized) != Phase::initialized) return ACL_SUCCESS;
  return remember(__func__, {ACL_ERROR_REPEAT_INITIALIZE, "AscendCL is initialised already"});
}

aclError aclFinalize() {
  if (phase.exchange(Phase::finalized) == Phase::finalized) {
    return remember(__func__, {ACL_ERROR_REPEAT_FINALIZE, "AscendCL is finalised already"});
  }
  return guarded(Interface::ascendcl, __func__, [] {
    LockedCard card;
    wait_for(card, work_of(card, [](const Stream&) { return true; }));
  });
}

const char* aclrtGetSocName() { return "Ascend310P3"; }

const char* aclGetRecentErrMsg() { return take_recent_errors(); }

aclError aclrtSetDevice(int32_t id) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    Device& device = find_device(card, id);
    if (device.times_set == 0) device.default_context = card->add_context(id);
    ++device.times_set;
    Card::current_handle() = device.default_context;
  });
}

aclError aclrtResetDevice(int32_t id) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    Device& device = find_device(card, id);
    const bool opened_by_context = std::exchange(device.opened_by_context, false);
    if (device.times_set == 0 && !opened_by_context) {
      throw Failure(ACL_ERROR_RT_CONTEXT_NULL,
                    text("device {} is not set. Reset it once for each aclrtSetDevice", id));
    }
    if (device.times_set == 0) return;
    if (--device.times_set == 0) {
      destroy_context(card, std::exchange(device.default_context, nullptr));
    }
  });
}

aclError aclrtGetDevice(int32_t* id) {
  return ask_current_context(__func__, id, [](const Context& context) { return context.device; });
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return guarded(Interface::ascendcl, __func__, [&] {
    require_pointer(count, "count");
    *count = kDeviceCount;
  });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t id) {
  return guarded(Interface::ascendcl, __func__, [&] {
    require_pointer(context, "context");
    LockedCard card;
    find_device(card, id).opened_by_context = true;
    *context = Card::current_handle() = card->add_context(id);
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    if (card->devices.at(find_context(card, context).device).default_context == context) {
      mistake("a device's default context cannot be destroyed. Call aclrtResetDevice instead");
    }
    destroy_context(card, context);
  });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return guarded(Interface::ascendcl, __func__, [&] {
    LockedCard card;
    find_context(card, context);
    Card::current_handle() = context;
  });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return ask_current_context(__func__, context,
                             [](const Context&) { return Card::current_handle(); });
}
