// An open checkpoint: every header read, every file mapped, and no weight touched.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/config.h"
#include "checkpoint/description.h"
#include "checkpoint/faults.h"
#include "checkpoint/layout.h"
#include "io/safetensors.h"

namespace linsparse::files::checkpoint {

enum class Storage {
  plain,
  compressed,
  ambiguous,  ///< Compressed, and decodes, but its k is known only as padded to whole slabs.
  broken,     ///< Compressed, and cannot be decoded. Its shape is empty.
};

/// A compressed weight has the type and shape of its dense form, and has taken in its layer's
/// `index` and `info`.
struct StoredTensor {
  std::string name;
  std::string file;
  Dtype dtype = Dtype::int8;
  Shape shape;
  Blob bytes;
  Storage storage = Storage::plain;
  Blob index = {};
  bool has_info = false;

  bool is_compressed() const { return storage != Storage::plain; }
  bool has_shape() const { return storage == Storage::plain || storage == Storage::compressed; }
  bool decodes() const { return storage == Storage::compressed || storage == Storage::ambiguous; }
  /// Only if it decodes. A float16 weight counts two columns for each of its own.
  CompressedView compressed() const {
    return {bytes, index, shape[0], shape[1] * item_size(dtype)};
  }
  /// Only if it is plain.
  Tensor values() const { return {dtype, shape, bytes}; }
  Fault fault(std::string message) const { return {file, name, std::move(message)}; }
  /// `cause`, with the file and the name in front.
  FaultError error(const Error& cause) const { return {cause.status(), fault(cause.what())}; }
};

struct Rank {
  int number = 0;
  std::string location;                   ///< The file that a missing tensor is blamed on.
  std::map<std::string, Metadata> files;  ///< Those that could be read.
  bool all_read = true;                   ///< If not, a tensor's absence is no news.
  std::optional<Description> description;
  std::string description_file;
  std::map<std::string, StoredTensor> tensors;
  /// Those with an int8, a W16A16S or a compressed weight, in natural order, without ".weight".
  std::vector<std::string> layers;

  const StoredTensor* find(const std::string& name) const;
  const StoredTensor& weight(const std::string& layer) const {
    return tensors.at(layer + ".weight");
  }
  /// The description's keys for a tensor: its name, or those of the tensors that were fused into
  /// it.
  std::vector<std::string> keys(const std::string& tensor) const;
  /// The label under the first of those keys, or "".
  std::string label(const std::string& tensor) const;
};

struct Checkpoint {
  Path folder;
  Layout layout = Layout::huggingface;
  std::string quant_type;  ///< What the tensors are, even where the description disagrees.
  int tp = 1;
  std::optional<Config> config;
  /// Each description file as a whole, by its path in the folder.
  std::map<std::string, Description> descriptions;
  std::vector<Rank> ranks;  ///< Those that are there, in order. Never empty.
  Faults faults;            ///< Those met while opening.
  Faults unreadable;        ///< Those of them that are files which could not be read.

  bool is_sharded() const { return layout != Layout::huggingface && layout != Layout::modelslim; }
};

/// Throws only if `folder` holds no checkpoint at all; what else is wrong goes into `faults`.
Checkpoint open(const Path& folder);

}  // namespace linsparse::files::checkpoint
