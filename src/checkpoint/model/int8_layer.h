// The five tensors of an int8 layer.
#pragma once

#include "checkpoint/model/lazy_tensor.h"

// Their headers bring in Eigen, which few of this one's users need.
namespace linsparse {
class Layer;
enum class Runtime;
}  // namespace linsparse

namespace linsparse::files::checkpoint {

struct Int8Layer {
  LazyTensor weight;  ///< int8 `[n, k]`
  LazyTensor quant_bias;
  LazyTensor deq_scale;
  LazyTensor input_scale;
  LazyTensor input_offset;

  /// None unless `find` gives all five, each in the type that runtimes hold it in.
  static std::optional<Int8Layer> from(const std::function<std::optional<LazyTensor>(Role)>& find);

  /// Zeros unless `adds_bias`: of a row-parallel layer's ranks, only the first adds it.
  std::vector<std::int32_t> read_bias(bool adds_bias) const;
  std::vector<std::uint64_t> read_deq_scale() const;
  /// A weight that is one stored, compressed tensor is never made dense.
  Layer prepare(bool adds_bias, Runtime runtime, const Options& options) const;
};

/// Whose formula quantises activations.
Runtime runtime_of(Layout layout);

/// For a layer that `Int8Layer::from` did not find.
[[noreturn]] void fail_not_int8(const std::string& layer);

}  // namespace linsparse::files::checkpoint
