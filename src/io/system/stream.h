// Outputs that cannot be replaced, only written to.
#pragma once

#include <optional>

#include "io/system/posix.h"

namespace linsparse::files {

/// Opens a pipe, a character device, or the name of an open descriptor, such as /dev/stdout.
/// Returns none for any other path.
std::optional<Descriptor> open_stream(const Path& path);

}  // namespace linsparse::files
