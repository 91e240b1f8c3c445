// What the file code needs to know of a tensor argument, beyond its tensor.
#pragma once

#include <string>

#include "linsparse/files/tensor_files.h"

namespace linsparse::files {

/// Whether an argument of `load_tensor` is a raw file, and one that does not name its type.
bool is_untyped(const std::string& argument);

}  // namespace linsparse::files
