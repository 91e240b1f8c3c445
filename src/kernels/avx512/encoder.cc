#include "kernels/avx2/simd.h"

#include "kernels/generic/encode.h"
#include "kernels/generic/histogram.h"

namespace linsparse::kernels {

constexpr Encoder kAvx512Encoder = {count_values, encode_low_sparse, encode_high_sparse};

}  // namespace linsparse::kernels
