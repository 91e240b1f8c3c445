// Multiplying a decoded block as it lies in its streams, which saves making a tile.
//
// A vector then holds the 32 columns of a slab for one or two rows, or half of them. It meets those
// columns of x, from `Dot::load_slab`, so each row has 8 lanes of sums. `Dot::add_pairs` adds
// neighbouring lanes, and three rounds of that leave one sum for each row, in order.
#pragma once

#include "kernels/generic/multiply.h"

namespace linsparse::kernels {
namespace {

template <class Dot>
struct StreamKernel {
  static constexpr int kRows = Dot::kStreamRows;

  /// The patch's `panel_stride` leads from one slab to the next.
  template <int Rows, int Vectors>
  static LINSPARSE_INLINE void run(const Patch& patch, Prefetcher& /*prefetcher*/) {
    U32 lanes[Rows][kSlabQuads];
    LINSPARSE_UNROLL
    for (int i = 0; i < Rows * kSlabQuads; ++i) lanes[i / kSlabQuads][i % kSlabQuads] = U32{};

    const std::uint8_t* slab = patch.lines;
    const std::int8_t* x = patch.x;
    const std::int8_t* const end = x + patch.slabs * format::kSlabCols;
    do {
      LINSPARSE_UNROLL
      for (int i = 0; i < kSlabQuads; ++i) {
        const int col = i * kVectorBytes % format::kSlabCols;
        const std::uint8_t* const source =
            slab + format::row_offset(i * kVectorBytes / format::kSlabCols);
        const U8 weights = load<U8>(source + col) + std::uint8_t{Dot::kWideOffset};
        LINSPARSE_UNROLL
        for (int row = 0; row < Rows; ++row) {
          lanes[row][i] =
              Dot::add(lanes[row][i], weights, Dot::load_slab(x + row * format::kBlockCols + col));
        }
      }
      slab += patch.panel_stride;
      x += format::kSlabCols;
    } while (x < end);

    U32 sums[Rows][1];
    LINSPARSE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const auto two = [&](int i) { return Dot::add_pairs(lanes[row][i], lanes[row][i + 1]); };
      const auto four = [&](int i) { return Dot::add_pairs(two(i), two(i + 2)); };
      sums[row][0] = Dot::add_pairs(four(0), four(4));
    }
    patch.add_to_sums(sums);
  }
};

template <class Dot>
void multiply_streams(const DecodedBlock& block, const XSlice& x, const Work& work) {
  using Kernel = StreamKernel<Dot>;
  add_excess(Dot::kWideOffset, x, work);
  Prefetcher unused({}, 1);
  const int x_rows = x.rows;
  for (int row = block.first_row; row < block.rows; row += kInt32Lanes) {
    Patch patch = {block.streams.bytes + format::row_offset(row),
                   format::slab_stride(block.rows),
                   block.cols / format::kSlabCols,
                   x.values,
                   work.sums + row - block.first_row,
                   work.excess,
                   work};
    for (int left = x_rows; left > 0; left -= Kernel::kRows) {
      run_rows<Kernel, 1>(min(left, Kernel::kRows), patch, unused);
      patch.move_down(min(left, Kernel::kRows), format::kBlockCols);
    }
  }
}

}  // namespace
}  // namespace linsparse::kernels
