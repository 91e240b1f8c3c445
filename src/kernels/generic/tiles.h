// Making wide tiles, and converting between wide and narrow ones. multiplier.h describes the
// layout.
//
// A wide tile holds weight + WideOffset, for instructions that want one operand unsigned.
#pragma once

#include "kernels/generic/folding.h"
#include "kernels/generic/transpose.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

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

/// A code above `kLargestCode` is an outlier's.
template <int Bits, std::uint8_t WideOffset>
LINSPARSE_INLINE U8 load_codes(const std::uint8_t* wide) {
  return load<U8>(wide) + std::uint8_t(kCodeOffset<Bits> - WideOffset);
}

template <int Bits, std::uint8_t WideOffset>
bool has_few_outliers(const Tile& wide) {
  int allowed = wide.panels * kPanelRows * wide.cols / kWeightsPerOutlier;
  const std::uint8_t* source = wide.lines;
  for (int panel = 0; panel < wide.panels && allowed >= 0; ++panel) {
    for (const std::uint8_t* end = source + wide.panel_bytes; source < end; source += kLineBytes) {
      std::uint64_t marks = 0;
      LINSPARSE_UNROLL
      for (int byte = 0; byte < kLineBytes; byte += kVectorBytes) {
        marks |= bits_above(load_codes<Bits, WideOffset>(source + byte), kLargestCode<Bits>)
                 << byte;
      }
      allowed -= __builtin_popcountll(marks);
    }
  }
  return allowed >= 0;
}

/// Calls `visit(line, byte)` for each bit of up to 64 lines' marks, and clears it. No predictor can
/// tell which lines have a mark, so each round takes one from every line that still has one.
template <class Visit>
LINSPARSE_INLINE void take_marks(std::uint64_t* marks, int lines, Visit visit) {
  std::uint64_t pending = 0;
  for (int line = lines; line-- > 0;) pending = 2 * pending + (marks[line] != 0);
  while (pending != 0) {
    for (std::uint64_t round = pending; round != 0; round &= round - 1) {
      const unsigned line = __builtin_ctzll(round);
      visit(line, __builtin_ctzll(marks[line]));
      marks[line] &= marks[line] - 1;
      pending ^= std::uint64_t{marks[line] == 0} << line;
    }
  }
}

template <int Bits, std::uint8_t WideOffset>
Tile narrow_to(const Tile& wide, std::uint8_t* __restrict lines, Outlier* __restrict outliers) {
  const int quads = wide.cols / kQuad;
  std::uint8_t* slab = lines;
  int count = 0;
  for (int panel = 0; panel < wide.panels; ++panel) {
    const std::uint8_t* const source = wide.lines + panel * wide.panel_bytes;
    std::uint64_t marks[format::kBlockCols / kQuad];
    for (int first = 0; first < quads; first += kSlabQuads, slab += Bits * kLineBytes) {
      LINSPARSE_UNROLL
      for (int byte = 0; byte < kLineBytes; byte += kVectorBytes) {
        U8 codes[kSlabQuads];
        LINSPARSE_UNROLL
        for (int i = 0; i < kSlabQuads; ++i) {
          const U8 code = load_codes<Bits, WideOffset>(source + (first + i) * kLineBytes + byte);
          const std::uint64_t earlier = byte == 0 ? 0 : marks[first + i];
          marks[first + i] = earlier | bits_above(code, kLargestCode<Bits>) << byte;
          codes[i] = code > kLargestCode<Bits> ? U8{} + kCodeOffset<Bits> : code;
        }
        fold<Bits>(codes, slab + byte);
      }
    }
    take_marks(marks, quads, [&](unsigned quad, unsigned byte) {
      const unsigned position = quad * kLineBytes + byte;
      outliers[count++] = {static_cast<std::uint16_t>(panel * kWidePanelBytes + position),
                           static_cast<std::int8_t>(source[position] - WideOffset)};
    });
  }
  Tile tile = make_tile(lines, wide.panels, wide.cols, Bits);
  tile.outliers = outliers;
  tile.outlier_count = static_cast<std::int16_t>(count);
  return tile;
}

template <std::uint8_t WideOffset>
Tile narrow(const Tile& wide, std::uint8_t* lines, Outlier* outliers) {
  if (has_few_outliers<4, WideOffset>(wide)) return narrow_to<4, WideOffset>(wide, lines, outliers);
  if (has_few_outliers<5, WideOffset>(wide)) return narrow_to<5, WideOffset>(wide, lines, outliers);
  return wide;
}

/// Unfolds a narrow tile's lines as weight + Offset, with zeros for the outliers.
template <int Bits, std::uint8_t Offset>
LINSPARSE_INLINE Tile widen(const Tile& narrow, std::uint8_t* __restrict lines) {
  const std::uint8_t* slab = narrow.lines;
  for (int panel = 0; panel < narrow.panels; ++panel) {
    std::uint8_t* target = lines + panel * kWidePanelBytes;
    for (const std::uint8_t* end = slab + narrow.panel_bytes; slab < end;
         slab += Bits * kLineBytes) {
      LINSPARSE_UNROLL
      for (int i = 0; i < kSlabQuads * kLineVectors; ++i, target += kVectorBytes) {
        const U8 codes = unfold<Bits>(slab + i % kLineVectors * kVectorBytes, i / kLineVectors);
        store(target, codes + std::uint8_t(Offset - kCodeOffset<Bits>));
      }
    }
  }
  return {lines, nullptr, kWidePanelBytes, narrow.panels, narrow.cols, kWideBits, 0};
}

}  // namespace
}  // namespace linsparse::kernels
