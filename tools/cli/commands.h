// Each family of commands lives in a file of its own, and is listed here and in main.cc.
#pragma once

#include "cli/command.h"

namespace linsparse::cli {

Commands core_commands();
Commands testing_commands();
Commands checkpoint_commands();

}  // namespace linsparse::cli
