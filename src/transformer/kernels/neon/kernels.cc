#include "kernels/neon/floats.h"

#include "transformer/kernels/generic.h"

namespace linsparse::kernels {

constexpr TransformerKernels kNeonTransformer = kTransformerKernels;

}  // namespace linsparse::kernels
