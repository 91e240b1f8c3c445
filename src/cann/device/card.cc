#include "cann/device/card.h"

#include "cann/device/failure.h"

namespace linsparse::cann {

aclrtContext& Card::current_handle() {
  thread_local aclrtContext context = nullptr;
  return context;
}

Context& Card::current_context() {
  if (Context* const context = contexts.find(current_handle())) return *context;
  throw DeviceFailure(
      ACL_ERROR_RT_CONTEXT_NULL,
      text("{}. Call aclrtSetDevice or aclrtSetCurrentContext in this thread first",
           current_handle() == nullptr ? "this thread has no current context"
                                       : "this thread's context was destroyed or reset"));
}

aclrtContext Card::add_context(int device) {
  aclrtContext context = contexts.add({device});
  contexts.find(context)->default_stream = add_stream(context);
  return context;
}

aclrtStream Card::add_stream(aclrtContext context) {
  const auto stream = std::make_shared<Stream>();
  stream->context = context;
  stream->device = contexts.find(context)->device;
  stream->handle = streams.add(stream);
  return stream->handle;
}

Stream& Card::current_stream(aclrtStream stream) {
  const Context& context = current_context();
  const auto* const found = streams.find(stream == nullptr ? context.default_stream : stream);
  if (found == nullptr) {
    throw DeviceFailure(ACL_ERROR_RT_STREAM_CONTEXT,
                        "the stream was destroyed, or is no stream. Use one that "
                        "aclrtCreateStream made, and destroy it after its last use");
  }
  if ((*found)->context != current_handle()) {
    throw DeviceFailure(ACL_ERROR_RT_STREAM_CONTEXT,
                        "the stream belongs to another context than this thread's. Make that one "
                        "current with aclrtSetCurrentContext");
  }
  return **found;
}

}  // namespace linsparse::cann
