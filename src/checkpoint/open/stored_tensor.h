// A tensor where it lies in a mapped file.
#pragma once

#include <string>

#include "checkpoint/schema/names.h"
#include "io/formats/dtypes.h"

namespace linsparse::files::checkpoint {

enum class Storage {
  plain,
  compressed,
  ambiguous,  ///< Compressed, and decodes, but its k is known only to within the blocks' padding.
  broken,     ///< Compressed, and cannot be decoded. Its shape is empty.
};

/// A compressed weight has the type and shape of its dense form, and includes its `index`.
struct StoredTensor {
  TensorName name;
  std::string file;  ///< Relative to the checkpoint's folder.
  Dtype dtype = Dtype::int8;
  Shape shape;
  Blob bytes;
  Storage storage = Storage::plain;
  Blob index = {};
  bool is_layer = false;  ///< Whether it is the weight of an int8 or a W16A16S layer.

  bool is_compressed() const { return storage != Storage::plain; }
  bool has_shape() const { return storage == Storage::plain || storage == Storage::compressed; }
  bool decodes() const { return storage == Storage::compressed || storage == Storage::ambiguous; }
  /// Only if it decodes. A float16 weight counts two columns for each of its own.
  CompressedView compressed() const {
    return {bytes, index, shape[0], shape[1] * item_size(dtype)};
  }
  /// Only if it is plain.
  Tensor values() const { return {dtype, shape, bytes, file, name.text()}; }
  Place place() const { return {file, name.text()}; }
};

/// Such as "int8 [16, 32]".
inline std::string type_and_shape(Dtype dtype, const Shape& shape) {
  return std::string(name(dtype)) + " " + to_string(shape);
}

}  // namespace linsparse::files::checkpoint
