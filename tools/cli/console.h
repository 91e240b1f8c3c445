// Standard output, standard error and the exit status.
#pragma once

#include <string>
#include <string_view>

namespace linsparse::cli {

inline constexpr int kCheckFailed = 1;
inline constexpr int kBadInput = 2;

/// Writes to standard output. Throws if that fails, as on a full disk or a closed pipe.
void print(std::string_view characters);
/// Writes "linsparse: <message>" and a line break to standard error, safely for a terminal.
void print_error(const std::string& message);

}  // namespace linsparse::cli
