#include "kernels/avx512/floats.h"

#include "transformer/kernels/generic.h"

namespace linsparse::kernels {

constexpr TransformerKernels kAvx512Transformer = kTransformerKernels;

}  // namespace linsparse::kernels
