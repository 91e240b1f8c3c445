// What CreateOperation refuses in a GraphParam.
#pragma once

#include "cann/operations/tensor.h"

namespace linsparse::cann {

/// Throws if the name or a count is refused.
void check_graph_limits(const vendor::GraphParam& param);

/// Throws unless each node's ids fit its operation, which must be alive, and each tensor is written
/// before it is read.
void check_graph_wiring(const vendor::GraphParam& param);

[[noreturn]] void refuse_node(std::size_t node, const std::string& cause);

}  // namespace linsparse::cann
