// The kernels of transformer/kernels.h, for any vector width. No result depends on that width,
// because lanes never add to each other, except in `sum_squares`, whose partial sums are fixed.
#pragma once

#include "kernels/generic/transpose.h"
#include "kernels/generic/vector.h"
#include "transformer/kernels.h"

namespace linsparse::kernels {
namespace {

using Bits = TransformerKernels::Bits;
using Count = TransformerKernels::Count;

constexpr int kLanes = kInt32Lanes;
/// A tile of sums fills most of the registers, of which AVX-512 has twice as many.
constexpr int kPanelVectors = kVectorBytes == 64 ? 4 : 2;
constexpr int kPanel = kPanelVectors * kLanes;
constexpr int kTileRows = 6;

/// Unlike an addition to zero, this keeps −0 and costs nothing.
LINSPARSE_INLINE F32 splat(float value) { return value - F32{}; }

/// The first `count` values, as far as a vector holds them, and then zeros.
LINSPARSE_INLINE F32 load_widened(const Bits* source, Count count) {
  if (count >= kLanes) return to_floats(load<Halves>(source));
  Halves halves = {};
  for (Count i = 0; i < count; ++i) halves[i] = source[i];
  return to_floats(halves);
}

LINSPARSE_INLINE void store_narrowed(Bits* target, Count count, F32 values) {
  const Halves halves = to_halves(values);
  if (count >= kLanes) return store(target, halves);
  for (Count i = 0; i < count; ++i) target[i] = halves[i];
}

/// eˣ to about 2 ULP, with x clamped to ±80. NaN stays NaN.
LINSPARSE_INLINE F32 exponential(F32 x) {
  x = max(splat(-80), min(splat(80), x));
  // float32's step is 1 around this number, so adding it rounds to an integer.
  constexpr float kRounder = 0x1.8p23F;
  const F32 rounded = x * 1.44269504F + kRounder;
  const F32 doublings = rounded - kRounder;
  // ln 2 in two parts, of which the first is so short that its product is exact.
  const F32 r = x - doublings * 0.693359375F + doublings * 2.12194440e-4F;
  const F32 tail = 1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720)));
  return (1 + r * (1 + r * (0.5F + r * tail))) * F32((U32(rounded) + 127) << 23);
}

void widen(const Bits* x, Count stride, Count rows, Count cols, FloatRows y) {
  for (Count row = 0; row < rows; ++row) {
    float* const target = y.data + row * y.stride;
    Count col = 0;
    for (; col < cols; col += kLanes) {
      store(target + col, load_widened(x + row * stride + col, cols - col));
    }
    for (; col % kPanel != 0; col += kLanes) store(target + col, F32{});
  }
}

void narrow(const float* x, float divisor, Count count, Bits* y) {
  for (Count i = 0; i < count; i += kLanes) {
    store_narrowed(y + i, count - i, load<F32>(x + i) / divisor);
  }
}

float sum_squares(const Bits* x, Count count) {
  constexpr int kPartialSums = 16;
  F32 sums[kPartialSums / kLanes] = {};
  for (Count i = 0; i < count;) {
    LINSPARSE_UNROLL
    for (F32& sum : sums) {
      const F32 values = i < count ? load_widened(x + i, count - i) : F32{};
      sum += values * values;
      i += kLanes;
    }
  }
  float total = 0;
  for (int i = 0; i < kPartialSums; ++i) total += sums[i / kLanes][i % kLanes];
  return total;
}

void normalize(const Bits* x, float factor, const Bits* weight, const Bits* bias,
               bool round_before_bias, Count count, Bits* y) {
  for (Count i = 0; i < count; i += kLanes) {
    F32 values = load_widened(x + i, count - i) * factor * load_widened(weight + i, count - i);
    if (bias != nullptr) {
      if (round_before_bias) values = to_floats(to_halves(values));
      values += load_widened(bias + i, count - i);
    }
    store_narrowed(y + i, count - i, values);
  }
}

template <bool IsSilu>
void activate(const Bits* x, const Bits* factors, Count count, Bits* y) {
  for (Count i = 0; i < count; i += kLanes) {
    const F32 inputs = load_widened(x + i, count - i);
    F32 values = (IsSilu ? inputs : splat(1)) / (1 + exponential(-inputs));
    if (factors != nullptr) values *= load_widened(factors + i, count - i);
    store_narrowed(y + i, count - i, values);
  }
}

void add(const Bits* a, const Bits* b, Count count, Bits* y) {
  for (Count i = 0; i < count; i += kLanes) {
    store_narrowed(y + i, count - i,
                   load_widened(a + i, count - i) + load_widened(b + i, count - i));
  }
}

void rotate(const Bits* x, const Bits* cosines, const Bits* sines, Count pairs, Bits* y) {
  for (Count i = 0, j = pairs; i < pairs; i += kLanes, j += kLanes) {
    const auto at = [count = pairs - i](const Bits* source) { return load_widened(source, count); };
    const F32 first = at(x + i), second = at(x + j);
    store_narrowed(y + i, pairs - i, first * at(cosines + i) - second * at(sines + i));
    store_narrowed(y + j, pairs - i, second * at(cosines + j) + first * at(sines + j));
  }
}

void transpose(FloatRows x, Count cols, FloatRows y) {
  constexpr int kSide = kSegmentBytes / sizeof(float);
  const int segment_step = static_cast<int>(kSide * x.stride * sizeof(float));
  for (Count row = 0; row < kPanel; row += kLanes) {
    for (Count col = 0; col < cols; col += kSide) {
      U32 vectors[kSide];
      LINSPARSE_UNROLL
      for (int i = 0; i < kSide; ++i) {
        const float* const source = x.data + (row + i) * x.stride + col;
        vectors[i] = U32(load_segments(source, segment_step, 2 * segment_step));
      }
      interleave<2>(vectors);
      LINSPARSE_UNROLL
      for (int i = 0; i < kSide; ++i) store(y.data + (col + i) * y.stride + row, vectors[i]);
    }
  }
}

template <int Rows>
LINSPARSE_INLINE void multiply_tile(FloatRows a, FloatRows b, Count depth, FloatRows sums) {
  constexpr int kVectors = Rows * kPanelVectors;
  const auto place = [&](int i) {
    return sums.data + i / kPanelVectors * sums.stride + i % kPanelVectors * kLanes;
  };
  F32 tile[kVectors];
  LINSPARSE_UNROLL
  for (int i = 0; i < kVectors; ++i) tile[i] = load<F32>(place(i));
  for (Count step = 0; step < depth; ++step) {
    LINSPARSE_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      const F32 left = splat(a.data[i / kPanelVectors * a.stride + step]);
      const F32 right = load<F32>(b.data + step * b.stride + i % kPanelVectors * kLanes);
      tile[i] = add_product(tile[i], left, right);
    }
  }
  LINSPARSE_UNROLL
  for (int i = 0; i < kVectors; ++i) store(place(i), tile[i]);
}

template <int Rows = kTileRows>
void multiply(FloatRows a, FloatRows b, Count rows, Count depth, FloatRows sums) {
  for (; rows >= Rows; rows -= Rows) {
    multiply_tile<Rows>(a, b, depth, sums);
    a.data += Rows * a.stride;
    sums.data += Rows * sums.stride;
  }
  if constexpr (Rows > 1) multiply<Rows / 2>(a, b, rows, depth, sums);
}

/// A weight is a whole number up to 2³⁰, so the total is exact wherever padding puts the keys. It
/// has 13 significant bits, so its product with a float16's 11 is exact in float32.
float weigh(float* scores, Count padded_count, float scale) {
  constexpr float kInfinity = __builtin_inff();
  F32 highs = splat(-kInfinity);
  for (Count i = 0; i < padded_count; i += kLanes) {
    const F32 values = load<F32>(scores + i);
    highs = max(highs, values < kInfinity ? values : splat(kInfinity));
  }
  float highest = -kInfinity;
  for (int lane = 0; lane < kLanes; ++lane) highest = max(highest, highs[lane]);
  if (highest == kInfinity) return __builtin_nanf("");
  if (highest == -kInfinity) highest = 0;

  U64 totals = {};
  for (Count i = 0; i < padded_count; i += kLanes) {
    const F32 exact = exponential((load<F32>(scores + i) - highest) * scale) * 0x1p30F;
    const I32 weights = __builtin_convertvector(F32((U32(exact) + 0x400) & ~0x7FFU), I32);
    store(scores + i, __builtin_convertvector(weights, F32));
    totals += (U64(weights) & UINT32_MAX) + (U64(weights) >> 32);
  }
  std::uint64_t total = 0;
  for (int lane = 0; lane < kLanes / 2; ++lane) total += totals[lane];
  return static_cast<float>(total);
}

void delta_step(const DeltaStep& step, FloatRows state, Count key_width, Count value_width,
                float* output) {
  const DeltaStep given = step;  // Stores to the state cannot change a copy.
  for (Count col = 0; col < value_width; col += kPanel) {
    const auto place = [&](Count row, int i) {
      return state.data + row * state.stride + col + i * kLanes;
    };
    F32 recalled[kPanelVectors] = {};
    for (Count row = 0; row < key_width; ++row) {
      LINSPARSE_UNROLL
      for (int i = 0; i < kPanelVectors; ++i) {
        recalled[i] += load<F32>(place(row, i)) * given.decay * given.key[row];
      }
    }
    F32 deltas[kPanelVectors];
    LINSPARSE_UNROLL
    for (int i = 0; i < kPanelVectors; ++i) {
      deltas[i] = (load<F32>(given.value + col + i * kLanes) - recalled[i]) * given.beta;
    }
    F32 sums[kPanelVectors] = {};
    for (Count row = 0; row < key_width; ++row) {
      const float key = given.key[row];
      const float query = given.query[row];
      LINSPARSE_UNROLL
      for (int i = 0; i < kPanelVectors; ++i) {
        const F32 updated = load<F32>(place(row, i)) * given.decay + deltas[i] * key;
        store(place(row, i), updated);
        sums[i] += updated * query;
      }
    }
    LINSPARSE_UNROLL
    for (int i = 0; i < kPanelVectors; ++i) store(output + col + i * kLanes, sums[i]);
  }
}

constexpr TransformerKernels kTransformerKernels = {
    kPanel, widen,  narrow,    sum_squares, normalize, activate<true>, activate<false>,
    add,    rotate, transpose, multiply<>,  weigh,     delta_step};

}  // namespace
}  // namespace linsparse::kernels
