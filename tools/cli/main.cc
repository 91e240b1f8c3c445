#include <cstdio>
#include <exception>
#include <new>

#include "cli/commands.h"
#include "cli/parser.h"
#include "cli/signals.h"
#include "io/input.h"

namespace linsparse::cli {
namespace {

// In the order that --help lists them.
constexpr Commands (*kFamilies[])() = {
    core_commands,
    testing_commands,
    checkpoint_commands,
};

Exit dispatch(int argc, const char* const* argv) {
  Commands commands;
  for (const auto family : kFamilies) {
    for (Command& command : family()) commands.push_back(std::move(command));
  }
  const std::optional<Invocation> invocation = parse(commands, argc, argv);
  return invocation ? invocation->command->action(invocation->arguments) : Exit::success;
}

}  // namespace
}  // namespace linsparse::cli

int main(int argc, char** argv) {
  namespace cli = linsparse::cli;
  cli::handle_signals();
  linsparse::files::protect_inputs();
  try {
    return static_cast<int>(cli::dispatch(argc, argv));
  } catch (const std::bad_alloc&) {
    std::fputs(cli::kOutOfMemory, stderr);
  } catch (const std::exception& error) {
    cli::print_error(error.what());
  }
  return static_cast<int>(cli::Exit::bad_input);
}
