// What the operations share: choosing kernels, and handing tensors to them.
#pragma once

#include <string_view>

#include "transformer/kernels.h"
#include "transformer/transformer.h"

namespace linsparse::transformer {

using Kernels = kernels::TransformerKernels;

/// Those of the kernel set that the options name.
const Kernels& select_kernels(const Options& options);

inline const std::uint16_t* bits(const Half* values) {
  return reinterpret_cast<const std::uint16_t*>(values);
}
inline std::uint16_t* bits(Half* values) { return reinterpret_cast<std::uint16_t*>(values); }

/// Throws unless `fits`. `tensor` is the one at fault.
void check_shape(bool fits, std::string_view tensor, std::string_view expected);

template <class T>
bool has_shape(const Heads<T>& x, Index batch, Index heads, Index tokens, Index width) {
  return x.batch == batch && x.heads == heads && x.tokens == tokens && x.width == width;
}

}  // namespace linsparse::transformer
