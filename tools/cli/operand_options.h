// The options that name the operator's tensors one by one.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "io/arguments.h"
#include "linsparse/files/operands.h"

namespace linsparse::cli {

inline const std::vector<std::string> kOperandOptions{
    "--x", "--weight", "--index", "--dense", "--bias", "--no-bias", "--deq-scale", "--k"};

void add_operand_options(CLI::App& command, files::OperandFiles& files);

// CLI11's own `needs` and `excludes` would repeat every one of these rules in the help.

/// Throws unless those options name each tensor once.
void require_operands(const CLI::App& command);
/// Throws if the command has one of the `options`, which cannot go with what was `given`.
void exclude(const CLI::App& command, const std::string& given,
             const std::vector<std::string>& options);

}  // namespace linsparse::cli
