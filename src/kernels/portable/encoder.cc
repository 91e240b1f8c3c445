#include "kernels/portable/simd.h"

#include "kernels/generic/encode.h"
#include "kernels/generic/histogram.h"

namespace linsparse::kernels {

constexpr Encoder kPortableEncoder = {count_values, encode_low_sparse, encode_high_sparse};

}  // namespace linsparse::kernels
