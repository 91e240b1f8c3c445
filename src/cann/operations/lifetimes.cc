#include "cann/operations/lifetimes.h"

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "cann/device/card.h"
#include "cann/device/failure.h"
#include "cann/device/process_wide.h"

namespace linsparse::cann {
namespace {

constexpr std::string_view kGraphOwnsIt =
    "A graph owns its nodes' operations and destroys them with itself, so destroy only the graph";

struct LiveOperation {
  const ::atb::Operation* owner = nullptr;  ///< The graph that has it in a node.
  Builtin* builtin = nullptr;
};

struct Alive {
  std::mutex mutex;
  std::unordered_map<const ::atb::Context*, std::uint64_t> context_ids;
  std::uint64_t contexts_made = 0;
  std::unordered_map<const ::atb::Operation*, LiveOperation> operations;
};

/// Returns `body(alive)`, called under the lock.
template <class Body>
auto with_alive(const Body& body) {
  Alive& alive = process_wide<Alive>();
  const std::lock_guard lock(alive.mutex);
  return body(alive);
}

class StreamContext final : public ::atb::Context {
 public:
  StreamContext() {
    with_alive([&](Alive& alive) { alive.context_ids[this] = ++alive.contexts_made; });
  }
  ~StreamContext() override {
    with_alive([&](Alive& alive) { alive.context_ids.erase(this); });
  }

  ::atb::Status SetExecuteStream(aclrtStream stream) override {
    stream_ = stream;
    return ::atb::NO_ERROR;
  }
  aclrtStream GetExecuteStream() const override { return stream_; }

 private:
  std::atomic<aclrtStream> stream_{nullptr};
};

}  // namespace

std::uint64_t context_id(const ::atb::Context* context) {
  if (context == nullptr) mistake("the context is null. Pass one that atb::CreateContext made");
  return with_alive([&](Alive& alive) {
    const auto found = alive.context_ids.find(context);
    if (found != alive.context_ids.end()) return found->second;
    mistake("the context was destroyed. Destroy it only once, after its last use");
  });
}

void mark_as_builtin(const ::atb::Operation* operation, Builtin* builtin) {
  with_alive([&](Alive& alive) { alive.operations.at(operation).builtin = builtin; });
}

Builtin* as_builtin(const ::atb::Operation* operation) {
  return with_alive([&](Alive& alive) { return alive.operations.at(operation).builtin; });
}

void adopt(const ::atb::Operation* operation, const ::atb::Operation* graph) {
  with_alive([&](Alive& alive) {
    const auto found = alive.operations.find(operation);
    if (found == alive.operations.end()) {
      throw Failure(::atb::ERROR_INVALID_GRAPH,
                    text("its operation was destroyed. {}", kGraphOwnsIt));
    }
    if (found->second.owner != nullptr) {
      throw Failure(::atb::ERROR_INVALID_GRAPH,
                    "its operation is in another node already, and would be destroyed twice. "
                    "Create one operation for each node");
    }
    found->second.owner = graph;
  });
}

bool is_owned_by(const ::atb::Operation* operation, const ::atb::Operation* graph) {
  return with_alive([&](Alive& alive) {
    const auto found = alive.operations.find(operation);
    return found != alive.operations.end() && found->second.owner == graph;
  });
}

bool disown(const ::atb::Operation* operation, const ::atb::Operation* graph) {
  if (!is_owned_by(operation, graph)) return false;
  with_alive([&](Alive& alive) { alive.operations[operation].owner = nullptr; });
  return true;
}

}  // namespace linsparse::cann

namespace atb {

using linsparse::text;
namespace cann = linsparse::cann;

Operation::Operation() {
  cann::with_alive([&](cann::Alive& alive) { alive.operations[this] = {}; });
}

Operation::Operation(const Operation& /*other*/) : Operation() {}

Operation::~Operation() {
  cann::guarded(cann::Interface::atb, "atb::Operation::~Operation", [&] {
    const auto entry =
        cann::with_alive([&](cann::Alive& alive) { return alive.operations.extract(this); });
    if (entry.empty() || entry.mapped().owner == nullptr) return;
    cann::mistake(text("the operation of a graph's node was deleted. {}", cann::kGraphOwnsIt));
  });
}

Status DestroyOperation(Operation* operation) {
  if (operation == nullptr) return NO_ERROR;
  return cann::guarded(cann::Interface::atb, "atb::DestroyOperation", [&] {
    const Operation* const owner = cann::with_alive([&](cann::Alive& alive) {
      const auto found = alive.operations.find(operation);
      if (found != alive.operations.end()) return found->second.owner;
      cann::mistake(text("the operation was destroyed already, perhaps with a graph. {}",
                         cann::kGraphOwnsIt));
    });
    if (owner != nullptr) {
      cann::mistake(text("{} is a node of the graph {}. {}", operation->GetName(), owner->GetName(),
                         cann::kGraphOwnsIt));
    }
    delete operation;
  });
}

Status CreateContext(Context** context) {
  return cann::guarded(cann::Interface::atb, "atb::CreateContext", [&] {
    cann::require_pointer(context, "the address for the context", ERROR_INVALID_PARAM);
    try {
      cann::LockedCard()->current_context();
    } catch (const cann::Failure& failure) {  // ATB allocates device memory here.
      throw cann::Failure(ERROR_OUT_OF_DEVICE_MEMORY, failure.what());
    }
    *context = new cann::StreamContext;
  });
}

Status DestroyContext(Context* context) {
  if (context == nullptr) return NO_ERROR;
  return cann::guarded(cann::Interface::atb, "atb::DestroyContext", [&] {
    cann::context_id(context);
    delete context;
  });
}

}  // namespace atb
