// A `Multiplier` from an instruction set's `Lines`, which has `multiply<Bits>`, `multiply_once` and
// `kWideOffset`.
#pragma once

#include "kernels/generic/pack_x.h"
#include "kernels/generic/tiles.h"

namespace linsparse::kernels {
namespace {

template <class Lines>
void multiply(const Tile& tile, const XSlice& x, Work& work, Lookahead lookahead) {
  if (tile.bits == 4) return Lines::template multiply<4>(tile, x, work, lookahead);
  if (tile.bits == 5) return Lines::template multiply<5>(tile, x, work, lookahead);
  Lines::template multiply<kWideBits>(tile, x, work, lookahead);
}

template <class Lines>
constexpr Multiplier make_multiplier() {
  return {smallest_tile<Lines::kWideOffset>, unpack<Lines::kWideOffset>, pack_x, multiply<Lines>,
          Lines::multiply_once};
}

}  // namespace
}  // namespace linsparse::kernels
