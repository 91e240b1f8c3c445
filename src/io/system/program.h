// For a short-lived program, such as the command line, that reads files, writes others and ends.
// Without these calls the file code keeps no global state, and it never installs a signal handler.
#pragma once

namespace linsparse::files {

/// Call it first in `main`. From then on no output may replace a file that was read, and unfinished
/// outputs are listed. It does not suit a long-lived process: the system gives the identities of
/// deleted files to new ones.
void track_files();

/// For a signal's handler, which must block other signals and then end the process. Removes every
/// unfinished output, and stops for ever each thread that tries to begin or finish another.
void remove_unfinished_outputs();

}  // namespace linsparse::files
