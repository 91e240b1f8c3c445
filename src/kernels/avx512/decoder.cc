#include "kernels/avx512/lookup.h"

#include "kernels/generic/decode.h"

namespace linsparse::kernels {

constexpr Decoder kAvx512Decoder = {decode_packets};

}  // namespace linsparse::kernels
