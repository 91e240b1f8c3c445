// A tensor as a user names it on the command line (docs/cli.md).
#pragma once

#include <optional>
#include <string>

#include "linsparse/files/tensor.h"

namespace linsparse::files {

/// Stands in a raw file's shape for the one size that follows from the file's.
inline constexpr Index kDerived = -1;

/// What a raw file holds, where the argument does not say. Other formats ignore it.
struct RawLayout {
  Dtype dtype = Dtype::int8;
  /// None if the user has to give it.
  std::optional<Shape> shape = Shape{kDerived};
};

/// Reads `FILE.npy`, `FILE.safetensors:NAME`, a dump's `FILE.bin`, or a raw `FILE.bin` or
/// `FILE.dat` with an optional `:TYPE` and `:SHAPE`, as in `x.bin:16x320` or `scale.dat:float32`.
Tensor load_tensor(const std::string& argument, const RawLayout& raw = {});

/// Whether that argument is a raw file, and one that does not name its type.
bool is_untyped(const std::string& argument);

}  // namespace linsparse::files
