// The reference: slow, plain code that shares no decoding, layout or rounding logic with the rest
// of the library, and can be read line by line beside docs/format.md and docs/numerics.md.
// `threads` is as in `Options`.
#pragma once

#include <cstdint>

#include "linsparse/matrix.h"
#include "linsparse/numerics.h"

namespace linsparse::reference {

/// Fills `dense`, which is `[n, k]`.
void decompress(const CompressedView& compressed, MatrixView<std::int8_t> dense, int threads = 0);

inline Int8Matrix decompress(const CompressedView& compressed, int threads = 0) {
  return detail::filled<std::int8_t>("weight", compressed.n, compressed.k, [&](auto dense) {
    reference::decompress(compressed, dense, threads);
  });
}

/// Fills `accumulators`, which is `[m, n]`, with x · denseᵀ + bias, through Eigen's GEMM.
void accumulate(Int8View x, Int8View dense, Bias bias, MatrixView<std::int32_t> accumulators,
                const Numerics& numerics = {}, int threads = 0);

inline Int32Matrix accumulate(Int8View x, Int8View dense, Bias bias, const Numerics& numerics = {},
                              int threads = 0) {
  return detail::filled<std::int32_t>("accumulators", x.rows(), dense.rows(), [&](auto sums) {
    reference::accumulate(x, dense, bias, sums, numerics, threads);
  });
}

/// The float16 bits for one dot product, its bias and its deqScale word.
std::uint16_t dequantize(std::int32_t dot, std::int32_t bias, std::uint64_t deq_scale,
                         const Numerics& numerics = {});

/// The bits of the float16 nearest to the float32 with these bits.
std::uint16_t round_to_half(std::uint32_t float_bits, Overflow overflow);

inline std::uint16_t round_to_half(std::uint32_t float_bits, Model model) {
  return round_to_half(float_bits, Numerics{model}.effective_overflow());
}

/// The operator on an uncompressed `[n, k]` weight. Fills `output`, which is `[m, n]`.
void linear(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale, MatrixView<Half> output,
            const Numerics& numerics = {}, int threads = 0);

inline HalfMatrix linear(Int8View x, Int8View dense, Bias bias, DeqScales deq_scale,
                         const Numerics& numerics = {}, int threads = 0) {
  return detail::filled<Half>("output", x.rows(), dense.rows(), [&](auto output) {
    linear(x, dense, bias, deq_scale, output, numerics, threads);
  });
}

/// What a `HalfLayer` with this `[n, k]` weight computes. Fills `output`, which is `[m, n]`.
void half_linear(MatrixView<const Half> x, MatrixView<const Half> dense, Span<const Half> bias,
                 MatrixView<Half> output, int threads = 0);

inline HalfMatrix half_linear(MatrixView<const Half> x, MatrixView<const Half> dense,
                              Span<const Half> bias = {}) {
  return detail::filled<Half>("output", x.rows(), dense.rows(),
                              [&](auto output) { half_linear(x, dense, bias, output); });
}

}  // namespace linsparse::reference
