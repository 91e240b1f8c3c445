// One tensor of an ATB dump, as `msit llm dump` and msprobe write it: text lines, then raw bytes.
#pragma once

#include <string>

#include "io/system.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

inline constexpr Index kMaxDumpHeader = Index{1} << 16;

struct DumpFile {
  Dtype dtype = Dtype::int8;
  Shape shape;
  /// For a tensor that is stored once, elsewhere: the untrusted text after `data=`. Else empty.
  std::string reference;
  /// The values, if there is no reference.
  Tensor tensor;
};

bool is_dump(const Blob& file);

/// Refuses a matrix in the device's NZ layout. On a tensor of rank 1 that tag changes nothing.
DumpFile parse_dump(const Blob& file, const std::string& name);
DumpFile read_dump(const Path& path);

}  // namespace linsparse::files
