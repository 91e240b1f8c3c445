// A deployer's questions, answered from headers and indexes.
#pragma once

#include "checkpoint/open/folder.h"

namespace linsparse::files::checkpoint {

Inspection inspect(const Folder& folder);

}  // namespace linsparse::files::checkpoint
