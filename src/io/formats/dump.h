// One tensor of an ATB dump, as `msit llm dump` and msprobe write it: text lines, then raw bytes.
#pragma once

#include <string>
#include <string_view>

#include "linsparse/files/path.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

inline constexpr Index kMaxDumpHeader = Index{1} << 16;

/// The end of each message about a dump that cannot be used.
inline constexpr std::string_view kHowToDump =
    R"(To get a usable dump, run the model in MindIE under msprobe, with "dump_enable": true, )"
    R"("task": "tensor", "op_name": "LinearSparse,Linear,Elewise" and "exec_range": "0,0". )"
    "vllm-ascend does not go through ATB, and gives no such dump";

struct DumpFile {
  Dtype dtype = Dtype::int8;
  Shape shape;
  bool is_nz = false;
  /// For a tensor that is stored once, elsewhere: the untrusted text after `data=`. Else empty.
  std::string reference;
  /// If there is no reference: the bytes as they lie in the file, and the values.
  Blob stored;
  Tensor tensor;

  /// What this header makes of stored bytes. An int8 matrix in NZ layout becomes row-major, and
  /// one of another type is refused. A vector is the same in both, and a shape of rank 4 already
  /// is the stored one.
  Tensor holding(const Blob& bytes, const std::string& file) const;
};

bool is_dump(const Blob& file);

DumpFile parse_dump(const Blob& file, const std::string& name);
DumpFile read_dump(const Path& path);

/// How the device's NZ layout stores an int8 matrix: in bands of 32 columns, padded to 16 rows.
Shape nz_shape(Index rows, Index cols);

}  // namespace linsparse::files
