// The options and checks that several commands have.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>

#include "linsparse/options.h"
#include "linsparse/shape.h"

namespace linsparse::cli {

/// Begins the footer of a command that takes tensors.
inline const std::string kTensorHelp =
    "A tensor is FILE.npy, FILE.safetensors:NAME, an ATB dump's FILE.bin, or a raw FILE.bin or\n"
    "FILE.dat. Give a raw file's type and shape, where needed, as in x.bin:int8:16x320.\n"
    "Append :transposed or :nz for a matrix that is stored that way.\n\n";

/// For `transform`. Unlike `CLI::Range`, it does not read 010 as eight.
CLI::Validator whole_number(std::int64_t least, std::int64_t most = kMaxElements);
/// For `check`: an unset shell variable must not pass for an option that was left out.
CLI::Validator not_empty();

/// --numerics, --scale-bits, --accumulator and --overflow.
void add_numerics_options(CLI::App& command, Numerics& numerics);
/// --threads and --kernels.
void add_speed_options(CLI::App& command, Options& options);

}  // namespace linsparse::cli
