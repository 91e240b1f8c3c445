// Visiting the few marked bytes of a buffer, without a branch for each.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace linsparse::kernels {
namespace {

/// A bit for each byte of a stream's 64-byte lines. Many lines hold a
/// mark and no predictor can tell which, so a second level of bits tells which lines to visit.
class Marks {
 public:
  /// Lines are numbered in the order they are added.
  LINSPARSE_INLINE void add_line(std::uint64_t marked_bytes) {
    bytes_[lines_] = marked_bytes;
    ++lines_;
    count_ += __builtin_popcountll(marked_bytes);
  }

  unsigned count() const { return count_; }

  /// Calls `visit(line, byte)` for each mark, in no particular order, and clears it.
  template <class Visit>
  LINSPARSE_INLINE void take_each(Visit visit) {
    for (unsigned first = 0; first < lines_; first += 64) {
      std::uint64_t pending = 0;
      for (unsigned i = min(64U, lines_ - first); i-- > 0;)
        pending = 2 * pending + (bytes_[first + i] != 0);
      // Each round takes one mark from every line that still has one.
      while (pending != 0) {
        for (std::uint64_t round = pending; round != 0; round &= round - 1) {
          const unsigned i = __builtin_ctzll(round);
          const std::uint64_t marked = bytes_[first + i];
          const std::uint64_t rest = marked & (marked - 1);
          bytes_[first + i] = rest;
          pending ^= std::uint64_t{rest == 0} << i;
          visit(first + i, __builtin_ctzll(marked));
        }
      }
    }
  }

 private:
  unsigned lines_ = 0;
  unsigned count_ = 0;
  std::uint64_t bytes_[format::kMaxStreamBytes / 64];
};

}  // namespace
}  // namespace linsparse::kernels
