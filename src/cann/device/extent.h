// Which bytes a tensor covers, and whether two tensors share any.
#pragma once

#include <array>

#include "linsparse/view.h"

namespace linsparse::cann {

/// A run of `length` bytes at `offset`. A strided tensor repeats the run along two axes.
struct Extent {
  struct Axis {
    Index count = 1;
    Index stride = 0;  ///< In bytes.
  };

  Index offset = 0;
  Index length = 0;
  std::array<Axis, 2> axes = {};  ///< The one with the smaller stride is first.

  /// The elements of a matrix.
  static Extent strided(Index offset, Index element_size, Axis rows, Axis cols);

  bool is_dense() const { return axes[0].count == 1 && axes[1].count == 1; }
  /// Just past the last byte.
  Index end() const;
  /// Whether two of its elements share a byte.
  bool overlaps_itself() const;
};

/// Exact, so that two tensors may be interleaved in one block.
bool overlap(const Extent& a, const Extent& b);

/// By offset first.
bool operator<(const Extent& a, const Extent& b);

}  // namespace linsparse::cann
