// The float16 product, for any instruction set. Include that set's floats.h first.
//
// Every sum takes its products one by one, in the order of k. A product of two float16 values is
// exact in float32, so the vector width, fused multiply-adds and the shape of a patch change no
// bit.
#pragma once

#include "kernels/generic/prefetch.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kFloatLanes = kInt32Lanes;
constexpr int kPanelVectors = kHalfPanelRows / kFloatLanes;
/// With one row of x, this many sums hide the latency of a multiply-add.
constexpr int kMostHalfVectors = 8;
constexpr int kFewestHalfVectors = 2;

inline void widen_halves(const std::uint16_t* halves, int count, float* floats) {
  int col = 0;
  for (; col + kFloatLanes <= count; col += kFloatLanes) {
    store(floats + col, to_floats(load<Halves>(halves + col)));
  }
  if (col == count) return;
  Halves last = {};
  __builtin_memcpy(&last, halves + col, (count - col) * sizeof(*halves));
  const F32 values = to_floats(last);
  __builtin_memcpy(floats + col, &values, (count - col) * sizeof(*floats));
}

/// Keeps `Rows` by `Vectors` sums in registers while it runs down the tile's columns.
template <int Rows, int Vectors>
LINSPARSE_INLINE void multiply_half_patch(const std::uint16_t* line, std::ptrdiff_t panel_stride,
                                          int cols, const float* x, float* sums) {
  // A narrow patch reads one panel at a time, so it looks a whole tile ahead to keep memory busy.
  constexpr int kLinesAhead = Vectors <= kPanelVectors ? format::kBlockCols : Rows == 1 ? 32 : 64;
  F32 patch[Rows][Vectors];
  const auto for_each_sum = [&](auto use) __attribute__((always_inline)) {
    LINSPARSE_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      use(patch[i / Vectors][i % Vectors],
          sums + i / Vectors * kSumStride + i % Vectors * kFloatLanes);
    }
  };
  for_each_sum([](F32& value, const float* sum) { value = load<F32>(sum); });
  const float* next_x = x + Rows * format::kBlockCols;
  const float* const end = x + cols;
  do {
    if (Rows > 3) prefetch_bytes<kCacheLine>(next_x, 0);
    next_x += Rows;
    F32 weights[Vectors];
    LINSPARSE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const std::uint16_t* const panel = line + v / kPanelVectors * panel_stride;
      if (v % kPanelVectors == 0)
        prefetch_bytes<kCacheLine, /*Level=*/1>(panel, kLinesAhead * kCacheLine);
      weights[v] = to_floats(load<Halves>(panel + v % kPanelVectors * kFloatLanes));
    }
    LINSPARSE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const F32 value = x[row * format::kBlockCols] - F32{};  // In every lane; −0 stays −0.
      LINSPARSE_UNROLL
      for (int v = 0; v < Vectors; ++v)
        patch[row][v] = add_product(patch[row][v], weights[v], value);
    }
    line += kHalfPanelRows;
  } while (++x < end);
  for_each_sum([](F32& value, float* sum) { store(sum, value); });
}

/// Covers the tile from vector `v` on with the widest patches that fit the registers and the tile.
template <int SumRegisters, int Rows, int Vectors = kMostHalfVectors>
LINSPARSE_INLINE void multiply_half_rows(const HalfTile& tile, const float* x, float* sums, int v) {
  // Weights that several rows use need registers too, and two more than the sums are free.
  if constexpr (Rows == 1 || (Rows + 1) * Vectors <= SumRegisters + kFewestHalfVectors) {
    for (; v + Vectors <= tile.panels * kPanelVectors; v += Vectors) {
      const std::uint16_t* const line =
          tile.lines + v / kPanelVectors * tile.panel_stride + v % kPanelVectors * kFloatLanes;
      multiply_half_patch<Rows, Vectors>(line, tile.panel_stride, tile.cols, x,
                                         sums + v * kFloatLanes);
    }
    if (Vectors <= kPanelVectors) return;
  }
  if constexpr (Vectors > kFewestHalfVectors) {
    multiply_half_rows<SumRegisters, Rows, Vectors / 2>(tile, x, sums, v);
  }
}

template <int SumRegisters, int Rows = SumRegisters / kFewestHalfVectors>
void multiply_few_half_rows(const HalfTile& tile, const float* x, int rows, float* sums) {
  if (Rows == 1 || rows == Rows) {
    multiply_half_rows<SumRegisters, Rows>(tile, x, sums, 0);
  } else if constexpr (Rows > 1) {
    multiply_few_half_rows<SumRegisters, Rows - 1>(tile, x, rows, sums);
  }
}

/// Rows are dealt evenly, since a last patch of one or two would run far below the peak.
template <int SumRegisters>
void multiply_halves(const HalfTile& tile, const float* x, int rows, float* sums) {
  constexpr int kMostRows = SumRegisters / kFewestHalfVectors;
  for (int patches = (rows + kMostRows - 1) / kMostRows; patches > 0; --patches) {
    const int count = rows / patches;
    multiply_few_half_rows<SumRegisters>(tile, x, count, sums);
    x += count * format::kBlockCols;
    sums += count * kSumStride;
    rows -= count;
  }
}

inline bool finish_halves(const float* sums, const float* bias, int count, std::uint16_t* halves) {
  constexpr std::int32_t kInfinity = 0x7F800000;
  constexpr std::int32_t kQuietNan = 0x7FC00000;
  constexpr std::int32_t kRoundsToInfinity = 0x477FF000;  // 65520.
  I32 lanes;
  for (int lane = 0; lane < kFloatLanes; ++lane) lanes[lane] = lane;
  I32 overflows = {};
  for (int col = 0; col < count; col += kFloatLanes) {
    const I32 bits = I32(load<F32>(sums + col) + load<F32>(bias + col));
    const I32 magnitude = bits & INT32_MAX;
    overflows |= (magnitude >= kRoundsToInfinity) & (lanes < count - col);
    // A NaN's sign and payload depend on the CPU, so all become the same one.
    const Halves rounded = to_halves(F32(magnitude > kInfinity ? I32{} + kQuietNan : bits));
    if (count - col >= kFloatLanes) {
      store(halves + col, rounded);
    } else {
      __builtin_memcpy(halves + col, &rounded, (count - col) * sizeof(*halves));
    }
  }
  return bits_above(U8(overflows), 0) == 0;
}

/// `SumRegisters` is how many vector registers may hold sums.
template <int SumRegisters>
constexpr HalfMultiplier make_half_multiplier() {
  return {widen_halves, multiply_halves<SumRegisters>, finish_halves};
}

}  // namespace
}  // namespace linsparse::kernels
