// Which of ATB's contexts and operations are alive, and which graph owns an operation.
#pragma once

#include <cstdint>

#include "atb/operation.h"

namespace linsparse::cann {

/// A number that no other context has had. Throws if the context is null or destroyed.
std::uint64_t context_id(const ::atb::Context* context);

class Builtin;

/// The next two tell our operations from the program's own, which may be compiled without RTTI.
void mark_as_builtin(const ::atb::Operation* operation, Builtin* builtin);
Builtin* as_builtin(const ::atb::Operation* operation);

/// Gives an operation to a graph. Throws if it is destroyed, or has an owner already.
void adopt(const ::atb::Operation* operation, const ::atb::Operation* graph);

/// False once its maker has deleted the operation.
bool is_owned_by(const ::atb::Operation* operation, const ::atb::Operation* graph);

/// Undoes `adopt`, and returns whether the graph still owned the operation.
bool disown(const ::atb::Operation* operation, const ::atb::Operation* graph);

}  // namespace linsparse::cann
