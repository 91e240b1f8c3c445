#include "kernels/avx2/lookup.h"

#include "kernels/generic/decode.h"

namespace linsparse::kernels {

constexpr Decoder kAvx2Decoder = {decode_packets};

}  // namespace linsparse::kernels
