// Whether two checkpoints, in any layouts, give the same answers.
#pragma once

#include "checkpoint/verify/checks.h"

namespace linsparse::files::checkpoint {

/// A fault of one checkpoint goes into that one's findings, and a difference into `ours`.
class Comparer {
 public:
  /// Throws if both are sound, yet their tensors cannot be matched up.
  Comparer(Examination& ours, Examination& theirs, const Options& options);

  /// How far `compare` advances the meter.
  Index bytes() const;
  /// Compares the configs, the files beside them and the tensors. Returns the number of tensors.
  Index compare(Meter& meter);

 private:
  void compare_configs();
  void compare_tensor(const TensorName& name, Meter& meter);
  bool is_damaged(const LazyTensor* mine, const LazyTensor* other);
  std::optional<Diagnostic> difference(const TensorName& name, const LazyTensor& mine,
                                       const LazyTensor& other, Meter& meter);
  Index first_difference(Role role, Dtype dtype, const Blob& mine, const Blob& other);

  Examination& ours_;
  Examination& theirs_;
  const Options& options_;
  std::string their_name_;
  Unsharded our_model_;
  Unsharded their_model_;
  Index rounded_scales_ = 0;
};

}  // namespace linsparse::files::checkpoint
