// One tensor in a file. Each file that is saved appears whole or not at all.
#pragma once

#include <optional>
#include <string>

#include "linsparse/files/path.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

/// Stands in a raw file's shape for the one size that follows from the file's.
inline constexpr Index kDerived = -1;

/// What a raw file holds, where its name does not say. Other formats ignore it.
struct RawLayout {
  Dtype dtype = Dtype::int8;
  /// None if the name has to give it.
  std::optional<Shape> shape = Shape{kDerived};
};

/// Reads `FILE.npy`, `FILE.safetensors:NAME`, a dump's `FILE.bin`, or a raw `FILE.bin` or
/// `FILE.dat` with an optional `:TYPE` and `:SHAPE`, as in `x.bin:16x320` or `scale.dat:float32`.
/// `:transposed` and `:nz` state that a matrix is stored in that layout; it is returned row-major.
/// A large file is mapped, and must not shrink or be written over while the tensor lives. Saving
/// under its name is safe, because that makes a new file.
Tensor load_tensor(const std::string& argument, const RawLayout& raw = {});

/// What `numpy.save` would write.
void save_npy(const Path& path, const Tensor& tensor);
/// The bare values.
void save_raw(const Path& path, const Tensor& tensor);
/// As one tensor of an ATB dump.
void save_dump(const Path& path, const Tensor& tensor);

}  // namespace linsparse::files
