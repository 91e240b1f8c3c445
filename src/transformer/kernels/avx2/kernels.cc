#include "kernels/avx2/floats.h"

#include "transformer/kernels/generic.h"

namespace linsparse::kernels {

constexpr TransformerKernels kAvx2Transformer = kTransformerKernels;

}  // namespace linsparse::kernels
