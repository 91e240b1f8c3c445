// NumPy's .npy files.
#pragma once

#include "io/system/output.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

inline constexpr Index kMaxNpyHeader = Index{1} << 20;

bool is_npy(const Blob& file);

/// Any header version, either order and either byte order. The usual kind is not copied.
Tensor parse_npy(const Blob& file, const Path& name);
Tensor read_npy(const Path& path);

/// As `save_npy`, but leaves the commit to the caller.
void write_npy(OutputFile& file, const Tensor& tensor);

}  // namespace linsparse::files
