// The interface between the driver and the code for one instruction set.
//
// Kernels neither allocate, schedule nor throw. They are built with their own compiler flags, so
// they call no inline function of another file: its AVX-512 copy could be the one that is linked.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/codes.h"
#include "format/streams.h"

namespace linsparse::kernels {

/// Memory to start loading, a little at a time, while a kernel computes.
struct Lookahead {
  const std::uint8_t* start;
  int size;
};

// Decoding.

struct StoredStream {
  const std::uint8_t* stored;  ///< The stream's first stored byte; see `format::stored_offset`.
  int stored_size;             ///< Its share of the block's stored bytes, header included.
  int size;                    ///< The bytes it decodes to.
  Lookahead upcoming;
};

/// With what its header says.
struct CodedStream : StoredStream {
  bool high_sparse;
  std::uint8_t slot_values[format::kSlots];
};

struct Progress {
  int packets;
  int bytes;
};

struct Decoder {
  /// Decodes leading packets, and stops before the first one that is faulty, holds an end mark or
  /// completes the stream. It may stop sooner. All judgement is left to the one decoder that takes
  /// over from there, which is why every kernel set refuses the same input in the same words.
  Progress (*decode_packets)(const CodedStream& stream, std::uint8_t* out);
};

// Encoding.

struct CodeBook {
  format::Code codes[256];  ///< For a single copy of each byte value.
  std::uint8_t run_value;   ///< The dictionary's first entry.
};

/// The most packets that a stream takes: all literals, five to a packet, and the end mark.
constexpr int kMaxPackets = format::kMaxStreamBytes / 5 + 2;

struct Encoder {
  /// Adds to `counts`, which has 256 entries, how often each value occurs in a stream.
  void (*count_values)(const std::uint8_t* bytes, int size, std::uint32_t* counts);
  /// Writes the packets for `size` bytes, and returns their length in bytes up to the end mark's
  /// last bit. It reads up to 64 bytes past the stream's end.
  using Encode = int (*)(const std::uint8_t* bytes, int size, const CodeBook& book,
                         std::uint64_t* packets);
  Encode low_sparse;
  Encode high_sparse;
};

// Tiles: a block's weights, laid out for dot-product instructions.
//
// A tile is up to 8 panels of 16 rows. A panel is a series of 64-byte lines, each holding 4
// consecutive columns (a quad) of all 16 rows: line q has row r's columns 4q … 4q + 3 at byte 4r.
// A narrow tile folds lines 2q and 2q + 1 into the low and high nibbles of one, as weight + 8. A
// weight outside −8 … 7 leaves a zero there and is listed as an outlier.

constexpr int kPanelRows = 16;
constexpr int kQuad = 4;
constexpr int kLineBytes = kPanelRows * kQuad;
constexpr int kNibbleOffset = 8;
/// With more than one weight in 32 an outlier, a narrow tile would be the slower one.
constexpr int kWeightsPerOutlier = 32;
constexpr int kMaxOutliers = format::kBlockBytes / kWeightsPerOutlier;

struct Outlier {
  std::uint8_t row;
  std::uint8_t col;
  std::int8_t value;
};

struct Tile {
  const std::uint8_t* lines;
  int panels;
  int cols;  ///< A multiple of 32.
  bool narrow;
  int outlier_count;
  const Outlier* outliers;
};

/// The columns of x that meet one tile. Rows are `format::kBlockCols` apart and padded with zeros.
struct XSlice {
  const std::int8_t* values;
  const std::int32_t* row_sums;
  int rows;
};

/// Sums are `[rows of x][kSumStride]`, and start on a cache line.
constexpr int kSumStride = format::kBlockRows;

/// Outliers meet 8 rows of x at a time, so their sums are `[rows of x / 8][kSumStride][8]`. x must
/// be readable up to a multiple of 8 rows.
constexpr int kOutlierLanes = 8;

struct Multiplier {
  /// Lays out a decoded block's rows from `first_row` on as a wide tile.
  void (*pack)(const format::Streams& streams, int first_row, int rows, int cols,
               std::uint8_t* lines);
  /// Returns the number of outliers, or −1 if there are too many for a narrow tile.
  int (*narrow)(const Tile& wide, std::uint8_t* lines, Outlier* outliers);
  void (*widen)(const Tile& narrow, std::uint8_t* lines);

  /// sums += x · tileᵀ, without the outliers.
  void (*multiply)(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead);
  /// outlier_sums += x · outliersᵀ. For one row of x, it adds to `sums` instead.
  void (*multiply_outliers)(const Tile& tile, const XSlice& x, std::int32_t* sums,
                            std::int32_t* outlier_sums, Lookahead lookahead);
  /// sums += outlier_sums, which have room for a multiple of 8 rows.
  void (*merge_outliers)(const std::int32_t* outlier_sums, int rows, std::int32_t* sums);

  /// From this many rows of x on, it pays to narrow a wide tile first; or to widen a narrow one.
  int narrow_from_rows;
  int widen_from_rows;
};

constexpr int kNever = INT32_MAX;

// Dequantising.

/// What a strip's output columns need, with the numerics' effect on each word already applied.
struct Columns {
  std::int32_t bias[kSumStride];
  std::uint32_t multiplier[kSumStride];  ///< float32 bits.
  std::uint8_t shift[kSumStride];        ///< 0 where the MCB bit is clear or ignored.
  int count;
  bool any_shift;
};

struct Rounding {
  bool saturate;
  bool cut_to_16_bits;
  bool cut_toward_zero;
};

struct Dequantizer {
  void (*add_bias)(std::int32_t* sums, int rows, const Columns& columns, Rounding rounding);
  /// Writes float16 bits. The floating-point mode must be the default one.
  void (*scale)(const std::int32_t* accumulators, int rows, const Columns& columns,
                Rounding rounding, std::uint16_t* out, std::ptrdiff_t out_stride);
};

// Each is defined by the file of that name in its instruction set's folder. They are chosen one by
// one, because a CPU can have VNNI without VBMI2, or NEON without dot products.

extern const Multiplier kPortableMultiplier, kAvx2Multiplier, kAvx512Multiplier, kNeonMultiplier;
extern const Dequantizer kPortableDequantizer, kAvx2Dequantizer, kAvx512Dequantizer,
    kNeonDequantizer;
extern const Encoder kPortableEncoder, kAvx2Encoder;
extern const Decoder kAvx2Decoder, kAvx512Decoder, kNeonDecoder;

}  // namespace linsparse::kernels
