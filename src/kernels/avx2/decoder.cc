#include "kernels/avx2/lookup.h"

#include "kernels/generic/decode.h"
#include "kernels/generic/high_sparse_batch.h"
#include "kernels/generic/low_sparse_batch.h"

namespace linsparse::kernels {

constexpr Decoder kAvx2Decoder = {decode_packets<LowSparseBatch, HighSparseBatch>, checksum};

}  // namespace linsparse::kernels
