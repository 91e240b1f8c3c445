// Borrowing PyTorch's OpenMP threads for calls on its tensors, since ours would fight with them.
#pragma once

#include <optional>

#include "linsparse/team.h"

namespace linsparse::python {

/// Looks for OpenMP among the libraries that `extension`, which is loaded, depends on.
void find_torch_team(const char* extension);

/// Nothing if there is no team to borrow. It does not need the GIL.
std::optional<TeamScope> borrow_torch_team();

}  // namespace linsparse::python
