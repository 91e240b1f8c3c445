// How the program ends when the system ends it.
#pragma once

namespace linsparse::cli {

inline constexpr const char* kOutOfMemory = "linsparse: out of memory\n";

/// Makes an interruption remove unfinished outputs. A closed pipe, a file size limit, a failed
/// allocation and an input that shrinks while it is mapped become errors instead of crashes.
void handle_signals();

}  // namespace linsparse::cli
