// Finding which layer of a checkpoint, on which rank, a dumped operation took its weights from.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "linsparse/files/checkpoint.h"
#include "linsparse/files/dump.h"
#include "linsparse/files/operands.h"

namespace linsparse::files {

/// The rank that each operation ran on: `stated`, or else the one that follows from the device in
/// its path. Throws if the dump leaves that open.
std::vector<int> ranks_of(const Path& dump, const std::vector<Operation>& operations, int tp,
                          std::optional<int> stated);

class CheckpointWeights {
 public:
  /// Decodes each int8 layer once, and keeps only a hash of it.
  CheckpointWeights(const Checkpoint& checkpoint, const Options& options);

  /// The layer that is most like the call's, preferring `expected_rank`. Safe from several threads.
  WeightSource find(const Operands& call, int expected_rank, const Options& options) const;

 private:
  /// n, k and a 64-bit hash of the dense values. Two compressors may code one weight differently.
  using Fingerprint = std::tuple<Index, Index, std::size_t>;
  static Fingerprint fingerprint(const Tensor& dense);

  std::vector<std::string> differing_tensors(const Operands& call, const LayerInfo& layer) const;

  Checkpoint checkpoint_;
  std::multimap<Fingerprint, LayerInfo> layers_;
};

}  // namespace linsparse::files
