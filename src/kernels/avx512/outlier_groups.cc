#include "kernels/avx512/simd.h"

#include "kernels/generic/prefetch.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

/// For each index, that byte of the 128 at `table`. An index's top bit is ignored.
LINSPARSE_INLINE U8 gather(const void* table, U8 indices) {
  return U8(_mm512_permutex2var_epi8(load<Raw>(table), Raw(indices),
                                     load<Raw>(static_cast<const char*>(table) + kVectorBytes)));
}

LINSPARSE_INLINE U32 add_dot(U32 sums, U8 unsigned_bytes, U8 signed_bytes) {
  return U32(_mm512_dpbusd_epi32(Raw(sums), Raw(unsigned_bytes), Raw(signed_bytes)));
}

void multiply(const Tile& tile, const XSlice& x, std::int32_t* sums, Lookahead lookahead) {
  U8 starts;
  LINSPARSE_UNROLL
  for (int i = 0; i < kVectorBytes / 2; ++i) {
    starts[2 * i] = 2 * i * sizeof(Outlier);
    starts[2 * i + 1] = (2 * i + 1) * sizeof(Outlier);
  }
  const Outlier* group = tile.outliers;
  const auto* masks = reinterpret_cast<const std::uint8_t*>(group + tile.outlier_count);
  const std::int8_t* const x_end = x.values + x.rows * format::kBlockCols;
  Prefetcher prefetcher(lookahead, tile.group_count);
  for (int left = tile.group_count; left > 0; --left, masks += sizeof(GroupMask)) {
    prefetcher.advance<kGroupLookahead / kCacheLine>();
    const auto mask = load<GroupMask>(masks);
    const auto places = U8(_mm512_mask_expand_epi8(Raw{}, mask, Raw(starts)));
    const auto weights = U8(_mm512_maskz_mov_epi8(mask, Raw(gather(group, places + 2))));
    // A position's low byte is 2 bits of quad, 4 of row and 2 of column. Its high byte is the
    // panel, and the quad's other 4 bits.
    const U8 low = gather(group, places);
    const U8 high = gather(group, places + 1);
    const U8 cols = (U8(U16(high) << 4) & 0xF0) | (U8(U16(low) >> 4) & 0x0C) | (low & 3);
    const std::uint64_t in_second_half = _mm512_movepi8_mask(Raw(cols));
    // The instruction takes x as unsigned, so 128 is added to x and its products are taken off.
    const U32 correction = -add_dot(U32{}, U8{} + 128, weights);

    std::int32_t* target = sums + group->position / kWidePanelBytes * kPanelRows;
    for (const std::int8_t* row = x.values; row < x_end; row += format::kBlockCols) {
      const auto values = U8(_mm512_mask_blend_epi8(in_second_half, Raw(gather(row, cols)),
                                                    Raw(gather(row + 2 * kVectorBytes, cols))));
      store(target, load<U32>(target) + add_dot(correction, values ^ 128, weights));
      target += kSumStride;
    }
    group += __builtin_popcountll(mask);
  }
}

}  // namespace

constexpr GroupMultiplier kAvx512GroupMultiplier = {multiply};

}  // namespace linsparse::kernels
