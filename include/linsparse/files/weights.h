// One compressed weight as a checkpoint holds it: the tensors `weight`, `index` and `info`.
#pragma once

#include <optional>

#include "linsparse/compress.h"
#include "linsparse/files/path.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

/// The `info` of a dense weight of this type and shape `[n, k]`: the int64 values [8, 8, k, n, 1],
/// where k counts bytes.
Tensor make_info(Dtype dtype, const Shape& dense);
/// The dense weight's `[n, k]`, in values of `dtype`. Throws unless `info` is well formed.
Shape read_info(const Tensor& info, Dtype dtype);

/// Compresses an int8 or float16 `[n, k]` into weight.npy, index.npy and info.npy. A folder that
/// exists keeps its other files. The usual mode is `low` for int8, and `high` for float16.
void compress_to_folder(const Tensor& dense, const Path& folder, std::optional<Mode> mode = {},
                        const Options& options = {});

/// The dense weight, given its type, int8 or float16, and its shape `[n, k]`.
Tensor decompress_tensor(const Tensor& weight, const Tensor& index, Dtype dtype, const Shape& dense,
                         const Options& options = {});

}  // namespace linsparse::files
