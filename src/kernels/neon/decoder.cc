#include "kernels/neon/lookup.h"

#include "kernels/generic/decode.h"

namespace linsparse::kernels {

constexpr Decoder kNeonDecoder = {decode_packets};

}  // namespace linsparse::kernels
