// How the program ends when the system ends it.
#pragma once

namespace linsparse::cli {

/// Makes an interruption remove unfinished outputs. A closed pipe, a file size limit and an
/// input that shrinks while it is mapped become errors instead of crashes.
void handle_signals();

}  // namespace linsparse::cli
