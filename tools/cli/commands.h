// Each family of commands lives in a file of its own. A command's callback ends with status 1 by
// throwing `CLI::RuntimeError`, and with status 2 and a message by throwing anything else.
#pragma once

#include <CLI/CLI.hpp>

namespace linsparse::cli {

void add_operator_commands(CLI::App& root);
void add_codec_commands(CLI::App& root);
void add_testing_commands(CLI::App& root);
void add_numerics_commands(CLI::App& root);
void add_checkpoint_commands(CLI::App& root);

}  // namespace linsparse::cli
