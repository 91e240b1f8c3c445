// Making tiles, and converting between wide and narrow ones. kernels.h describes the layout.
//
// A wide tile holds weight + WideOffset, for instructions that want one operand unsigned.
#pragma once

#include "kernels/generic/marks.h"
#include "kernels/generic/transpose.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

constexpr int kLineVectors = kLineBytes / kVectorBytes;

/// Each segment takes 4 quads from each of 4 rows and transposes them.
template <std::uint8_t WideOffset>
void pack(const format::Streams& streams, int first_row, int rows, int cols, std::uint8_t* lines) {
  constexpr int kFourRows = format::row_offset(4);
  constexpr int kEightRows = format::row_offset(8);
  for (int panel_row = first_row; panel_row < rows; panel_row += kPanelRows) {
    const std::uint8_t* slab = streams.bytes + format::row_offset(panel_row);
    for (int col = 0; col < cols; col += format::kSlabCols, slab += format::slab_stride(rows)) {
      LINSPARSE_UNROLL
      for (int half = 0; half < format::kSlabCols; half += kSegmentBytes, lines += 4 * kLineBytes) {
        LINSPARSE_UNROLL
        for (int row = 0; row < kPanelRows; row += kInt32Lanes) {
          U32 quads[4];
          LINSPARSE_UNROLL
          for (int i = 0; i < 4; ++i) {
            const std::uint8_t* const source = slab + format::row_offset(row + i) + half;
            quads[i] = U32(load_segments(source, kFourRows, kEightRows));
          }
          interleave<2>(quads);
          LINSPARSE_UNROLL
          for (int i = 0; i < 4; ++i) {
            store(lines + i * kLineBytes + row * kQuad, U8(quads[i]) + WideOffset);
          }
        }
      }
    }
  }
}

/// Folds pairs of lines into nibbles, marking the outliers, and then lists those.
template <std::uint8_t WideOffset>
int narrow(const Tile& wide, std::uint8_t* __restrict lines, Outlier* __restrict outliers) {
  const int panel_lines = wide.cols / kQuad;
  const unsigned limit = wide.panels * kPanelRows * wide.cols / kWeightsPerOutlier;
  const std::uint8_t* const first_line = wide.lines;
  const std::uint8_t* source = first_line;
  Marks marks;

  for (int panel = 0; panel < wide.panels; ++panel) {
    for (int quad = 0; quad < panel_lines; quad += 2, source += 2 * kLineBytes) {
      std::uint64_t marked[2] = {};
      LINSPARSE_UNROLL
      for (int v = 0; v < kLineVectors; ++v, lines += kVectorBytes) {
        U8 nibbles[2];
        LINSPARSE_UNROLL
        for (int i = 0; i < 2; ++i) {
          const U8 shifted = load<U8>(source + i * kLineBytes + v * kVectorBytes) +
                             std::uint8_t(kNibbleOffset - WideOffset);
          marked[i] |= bits_above(shifted, 15) << v * kVectorBytes;
          nibbles[i] = shifted > 15 ? U8{} + kNibbleOffset : shifted;
        }
        store(lines, nibbles[0] | U8(U16(nibbles[1]) << 4));
      }
      marks.add_line(marked[0]);
      marks.add_line(marked[1]);
    }
    if (marks.count() > limit) return -1;
  }

  const unsigned reciprocal = (1 << 16) / panel_lines + 1;  // Exact for 512 lines, and no division.
  marks.take_each([&](unsigned line, unsigned byte) {
    const unsigned panel = line * reciprocal >> 16;
    const unsigned quad = line - panel * panel_lines;
    const std::uint8_t stored = first_line[line * kLineBytes + byte];
    *outliers++ = {static_cast<std::uint8_t>(panel * kPanelRows + byte / kQuad),
                   static_cast<std::uint8_t>(quad * kQuad + byte % kQuad),
                   static_cast<std::int8_t>(stored - WideOffset)};
  });
  return static_cast<int>(marks.count());
}

LINSPARSE_INLINE U8 low_nibbles(U8 bytes) { return bytes & 0x0F; }
LINSPARSE_INLINE U8 high_nibbles(U8 bytes) { return U8(U16(bytes) >> 4) & 0x0F; }

/// Unfolds the nibbles, and then writes each outlier over its zero.
template <std::uint8_t WideOffset>
void widen(const Tile& narrow, std::uint8_t* __restrict lines) {
  constexpr auto kShift = static_cast<std::uint8_t>(WideOffset - kNibbleOffset);
  const unsigned panel_bytes = kPanelRows * narrow.cols;
  const std::uint8_t* source = narrow.lines;
  std::uint8_t* const end = lines + narrow.panels * panel_bytes;
  for (std::uint8_t* pair = lines; pair < end; pair += 2 * kLineBytes) {
    LINSPARSE_UNROLL
    for (int byte = 0; byte < kLineBytes; byte += kVectorBytes, source += kVectorBytes) {
      store(pair + byte, low_nibbles(load<U8>(source)) + kShift);
      store(pair + kLineBytes + byte, high_nibbles(load<U8>(source)) + kShift);
    }
  }
  const Outlier* const last = narrow.outliers + narrow.outlier_count;
  for (const Outlier* outlier = narrow.outliers; outlier < last; ++outlier) {
    const unsigned row = outlier->row;
    const unsigned col = outlier->col;
    lines[row / kPanelRows * panel_bytes + col / kQuad * kLineBytes + row % kPanelRows * kQuad +
          col % kQuad] = static_cast<std::uint8_t>(outlier->value + WideOffset);
  }
}

}  // namespace
}  // namespace linsparse::kernels
