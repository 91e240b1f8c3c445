// Queuing a kernel, for aclnn and ATB alike.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cann/device/card.h"
#include "linsparse/options.h"

namespace linsparse::cann {

/// Gets the host address of each operand's first byte.
using Kernel = std::function<void(const Pointers&, const Options&)>;

/// A workspace, and each tensor in it, takes a multiple of this many bytes.
constexpr Index kWorkspaceUnit = 512;

/// With the numerics that LINSPARSE_NUMERICS names, if it is set and not empty.
Options options_from_environment();

/// Throws unless the operands are sound device memory, for a kernel on `stream`.
void check_operands(aclrtStream stream, const std::vector<Operand>& operands);

/// The same, and queues the kernel.
void launch(aclrtStream stream, std::string call, const std::vector<Operand>& operands,
            Kernel kernel);

}  // namespace linsparse::cann
