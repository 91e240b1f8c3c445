// From the program's arguments to one command and its values.
#pragma once

#include <optional>

#include "cli/command.h"

namespace linsparse::cli {

struct Invocation {
  const Command* command;
  Arguments arguments;
};

/// None once it has printed the help or the version that was asked for. Throws for bad usage.
std::optional<Invocation> parse(const Commands& commands, int argc, const char* const* argv);

}  // namespace linsparse::cli
