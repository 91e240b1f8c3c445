// Many tensors in one .safetensors file.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "linsparse/files/path.h"
#include "linsparse/files/tensor.h"

namespace linsparse::files {

/// A header's `__metadata__`.
using Metadata = std::map<std::string, std::string>;

struct TensorEntry {
  Dtype dtype = Dtype::int8;
  Shape shape;
  Index offset = 0;  ///< From the start of the file.
  Index size = 0;    ///< In bytes.
};

/// Reads and checks the header. No tensor's bytes are touched until they are used.
class Safetensors {
 public:
  using Entries = std::map<std::string, TensorEntry, std::less<>>;

  explicit Safetensors(const Path& path);
  /// From a file's bytes. `path` is for errors.
  Safetensors(Blob file, Path path);

  const Path& path() const LINSPARSE_LIFETIMEBOUND { return path_; }
  const Entries& entries() const LINSPARSE_LIFETIMEBOUND { return entries_; }
  const Metadata& metadata() const LINSPARSE_LIFETIMEBOUND { return metadata_; }

  /// Throws if there is no such tensor. The result may outlive this object.
  Tensor tensor(std::string_view name) const;
  /// Likewise its bytes, where they lie in the mapped file, aligned or not.
  Blob bytes(std::string_view name) const;

 private:
  const TensorEntry& entry(std::string_view name) const;

  Blob file_;
  Path path_;
  Entries entries_;
  Metadata metadata_;
};

/// The file appears whole or not at all. Throws at once if `Safetensors` could not read it back.
void save_safetensors(const Path& path, const std::map<std::string, Tensor>& tensors,
                      const Metadata& metadata = {});

}  // namespace linsparse::files
