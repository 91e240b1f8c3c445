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
Tile pack(const DecodedBlock& block, TileRoom& room) {
  const auto [streams, first_row, rows, cols] = block;
  std::uint8_t* lines = room.wide;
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
  return make_tile(room.wide, (rows - first_row) / kPanelRows, cols, kWideBits);
}

template <int Bits, std::uint8_t WideOffset>
LINSPARSE_INLINE U8 load_codes(const std::uint8_t* wide) {
  return load<U8>(wide) + std::uint8_t(kCodeOffset<Bits> - WideOffset);
}

/// Sets a bit for each weight that does not fit `Bits`, or gives up if they are too many.
template <int Bits, std::uint8_t WideOffset>
bool mark_outliers(const Tile& wide, std::uint64_t* __restrict marks) {
  int allowed = wide.panels * wide.panel_bytes / kWeightsPerOutlier;
  const std::uint8_t* line = wide.lines;
  for (int panel = 0; panel < wide.panels && allowed >= 0; ++panel) {
#pragma GCC unroll 4
    for (int left = wide.cols / kQuad; left > 0; --left, line += kLineBytes) {
      std::uint64_t bits = 0;
      LINSPARSE_UNROLL
      for (int byte = 0; byte < kLineBytes; byte += kVectorBytes) {
        bits |= bits_above(load_codes<Bits, WideOffset>(line + byte), kLargestCode<Bits>) << byte;
      }
      *marks++ = bits;
      allowed -= __builtin_popcountll(bits);
    }
  }
  return allowed >= 0;
}

/// Calls `visit(position)` for each bit of up to 64 lines' marks, and clears it. No predictor can
/// tell which lines have a mark, so each round takes one from every line that still has one.
template <class Visit>
LINSPARSE_INLINE void take_marks(std::uint64_t* marks, int lines, Visit visit) {
  std::uint64_t any = 0;
  for (int line = 0; line < lines; ++line) any |= marks[line];
  if (any == 0) return;
  std::uint64_t pending = 0;
  for (int line = lines; line-- > 0;) pending = 2 * pending + (marks[line] != 0);
  while (pending != 0) {
    for (std::uint64_t round = pending; round != 0; round &= round - 1) {
      const unsigned line = __builtin_ctzll(round);
      const std::uint64_t bits = marks[line];
      marks[line] = bits & (bits - 1);
      pending ^= std::uint64_t{marks[line] == 0} << line;
      visit(line * kLineBytes + __builtin_ctzll(bits));
    }
  }
}

/// If the weights of the room's wide tile that do not fit `Bits` are few enough, moves them to its
/// list of outliers and returns true.
template <int Bits, std::uint8_t WideOffset>
bool set_outliers_apart(Tile& wide, TileRoom& room) {
  std::uint64_t marks[format::kBlockBytes / kLineBytes];
  if (!mark_outliers<Bits, WideOffset>(wide, marks)) return false;
  const int quads = wide.cols / kQuad;
  Outlier* next = room.outliers;
  for (int panel = 0; panel < wide.panels; ++panel) {
    std::uint8_t* const lines = room.wide + panel * wide.panel_bytes;
    take_marks(marks + panel * quads, quads, [&](unsigned position) {
      *next++ = {static_cast<std::uint16_t>(panel * kWidePanelBytes + position),
                 static_cast<std::int8_t>(lines[position] - WideOffset)};
      lines[position] = WideOffset;
    });
  }
  wide.outliers = room.outliers;
  wide.outlier_count = static_cast<std::int16_t>(next - room.outliers);
  return true;
}

/// All of the wide tile's lines must fit `Bits`.
template <int Bits, std::uint8_t WideOffset>
Tile narrow(const Tile& wide, std::uint8_t* __restrict lines) {
  Tile tile = make_tile(lines, wide.panels, wide.cols, Bits);
  tile.outliers = wide.outliers;
  tile.outlier_count = wide.outlier_count;
  const std::uint8_t* const end = wide.lines + wide.panels * wide.panel_bytes;
  for (const std::uint8_t* slab = wide.lines; slab < end;
       slab += kSlabQuads * kLineBytes, lines += Bits * kLineBytes) {
    LINSPARSE_UNROLL
    for (int byte = 0; byte < kLineBytes; byte += kVectorBytes) {
      U8 codes[kSlabQuads];
      LINSPARSE_UNROLL
      for (int i = 0; i < kSlabQuads; ++i)
        codes[i] = load_codes<Bits, WideOffset>(slab + i * kLineBytes + byte);
      fold<Bits>(codes, lines + byte);
    }
  }
  return tile;
}

template <std::uint8_t WideOffset>
Tile smallest_tile(const DecodedBlock& block, TileRoom& room) {
  Tile wide = pack<WideOffset>(block, room);
  if (set_outliers_apart<4, WideOffset>(wide, room))
    return narrow<4, WideOffset>(wide, room.narrow);
  if (set_outliers_apart<5, WideOffset>(wide, room))
    return narrow<5, WideOffset>(wide, room.narrow);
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

template <std::uint8_t WideOffset>
void unpack(const Tile& tile, TileRoom& room, std::int8_t* weights) {
  Tile wide = tile;
  if (tile.bits == 4) wide = widen<4, WideOffset>(tile, room.wide);
  if (tile.bits == 5) wide = widen<5, WideOffset>(tile, room.wide);
  for (int i = 0; i < tile.outlier_count; ++i) {
    room.wide[tile.outliers[i].position] = tile.outliers[i].value + WideOffset;
  }
  static_assert(WideOffset == 0 || WideOffset == 128, "Only then does XOR take it off.");
  for (int row = 0; row < tile.panels * kPanelRows; ++row, weights += format::kBlockCols) {
    const std::uint8_t* const quads =
        wide.lines + row / kPanelRows * wide.panel_bytes + row % kPanelRows * kQuad;
    for (int col = 0; col < tile.cols; col += kQuad) {
      store(weights + col,
            load<std::uint32_t>(quads + col * kPanelRows) ^ WideOffset * 0x01010101U);
    }
  }
}

}  // namespace
}  // namespace linsparse::kernels
