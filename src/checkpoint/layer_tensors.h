// An int8 layer's tensors, as the operator takes them.
#pragma once

#include "checkpoint/whole.h"

namespace linsparse::files::checkpoint {

/// All but the weight.
struct LayerTensors {
  /// Throws unless the layer is int8, with scales.
  LayerTensors(const Whole& whole, const std::string& layer, bool adds_bias);

  /// `weight` is all the layer's rows. One stored compressed weight is never made dense.
  Layer prepare(const Assembly& weight, Runtime runtime, const Options& options) const;

  std::vector<std::int32_t> bias;  ///< Zeros, if the layer adds none.
  std::vector<std::uint64_t> deq_scale;
  Tensor input_scale;
  Tensor input_offset;
};

}  // namespace linsparse::files::checkpoint
