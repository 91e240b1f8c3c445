// How many bytes the positions of high-sparse packets yield.
#pragma once

#include "kernels/generic/parse_packets.h"

namespace linsparse::kernels {
namespace {

class HighSparseCounter {
 public:
  /// Takes the positions in order, and returns each one's count.
  LINSPARSE_INLINE U8 add(int position, I8 step) {
    static constexpr ByStep kCounts =
        by_step([](int slot) { return format::kHighSparse.counts[slot]; }, 0);
    // A packet is closed once it has yielded 64 bytes, which takes 15 digits or more.
    const U8 is_open = position < 15 ? ~U8{} : U8(I8(yielded_) < format::kMaxPacketYield);
    const U8 count = lookup48(make_table48(kCounts.bytes), step) & is_open;
    has_mark_ = now(has_mark_ | (is_open & U8(U8(step) == kEndStep)));
    yielded_ = now(yielded_ + count);
    return count;
  }

  LINSPARSE_INLINE U8 yielded() const { return yielded_; }

  /// What each whole packet yields. The top bit is set too if it is special.
  LINSPARSE_INLINE U8 length() const {
    return yielded_ | ((has_mark_ | U8(yielded_ > format::kMaxPacketYield)) & 0x80);
  }

 private:
  U8 yielded_ = {};
  U8 has_mark_ = {};
};

}  // namespace
}  // namespace linsparse::kernels
