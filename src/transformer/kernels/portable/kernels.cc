#include "kernels/portable/floats.h"

#include "transformer/kernels/generic.h"

namespace linsparse::kernels {

constexpr TransformerKernels kPortableTransformer = kTransformerKernels;

}  // namespace linsparse::kernels
