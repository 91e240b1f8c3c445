// The sizes that docs/format.md fixes. Constants only, so that kernels may include this.
#pragma once

#include <cstdint>

namespace linsparse::format {

constexpr int kBlockRows = 128;
constexpr int kBlockCols = 256;
constexpr int kBlockBytes = kBlockRows * kBlockCols;
constexpr int kRowAlignment = 16;
constexpr int kSlabCols = 32;

constexpr int kIndexEntryBytes = 8;
constexpr int kIndexUnit = 128;  // Of offsets and lengths.

constexpr int kStreams = 4;
constexpr int kMaxStreamBytes = kBlockBytes / kStreams;
constexpr int kDealtPiece = 64;   // A block is dealt to the streams in pieces of this size,
constexpr int kStoredPiece = 32;  // and the streams are stored interleaved in pieces of this.
constexpr int kStoredStride = kStreams * kStoredPiece;

constexpr int kHeaderBytes = 40;
constexpr int kHeaderSizeUnit = 128;
constexpr int kPacketBytes = 8;
constexpr int kPacketBits = 64;
constexpr int kMaxPacketYield = 64;

// Every code is a whole number of 3-bit digits.
constexpr int kDigitBits = 3;
constexpr int kPacketDigits = kPacketBits / kDigitBits;

constexpr int kSlots = 39;
constexpr int kEndSlot = 38;
constexpr int kLongestRun = 9;

}  // namespace linsparse::format
