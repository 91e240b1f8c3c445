// Writing .safetensors files of any size.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/system/output.h"
#include "linsparse/files/safetensors.h"

namespace linsparse::files {

inline constexpr Index kSafetensorsLengthBytes = 8;
inline constexpr const char* kSafetensorsMetadataKey = "__metadata__";

struct PlannedTensor {
  std::string name;
  Dtype dtype = Dtype::int8;
  /// None for a string of int8 or uint8 whose length is not yet known: a compressed weight.
  std::optional<Shape> shape;
};

/// Writes each byte once, straight to its place. Room for the header is left first; tensors with a
/// shape follow, widest type first so that all are aligned; the others go last, as they come.
class SafetensorsWriter {
 public:
  /// Throws at once for a file that `Safetensors` would refuse.
  SafetensorsWriter(const Path& path, const std::vector<PlannedTensor>& plan,
                    Metadata metadata = {}, Permissions most = {});

  /// How many tensors from the start of `plan` are sure to fit one file's header.
  static Index count_fitting(Span<const PlannedTensor> plan, const Metadata& metadata = {});

  /// Adds bytes to the end of a tensor. Tensors with a shape may be filled in any order, different
  /// ones from different threads. Those without must be filled one after another.
  void append(std::string_view tensor_name, Bytes bytes);

  /// Throws if a tensor is incomplete. Without this call, no file appears.
  void commit();

 private:
  struct Slot {
    TensorEntry entry;
    bool open_ended = false;
    Index written = 0;
  };
  std::string header() const;

  OutputFile file_;
  Metadata metadata_;
  std::map<std::string, Slot, std::less<>> slots_;
  Index data_start_ = 0;
  Index data_size_ = 0;
};

}  // namespace linsparse::files
