// Copying between matrices with any strides.
#pragma once

#include <algorithm>
#include <cstring>

#include "linsparse/view.h"

namespace linsparse {

template <class Source, class T>
void copy_matrix(MatrixView<Source> source, MatrixView<T> target) {
  if (source.col_stride() == 1 && target.col_stride() == 1) {
    for (Index row = 0; row < source.rows(); ++row) {
      std::memcpy(&target(row, 0), &source(row, 0), source.cols() * sizeof(T));
    }
    return;
  }
  // A few columns at a time: in a transposed matrix each is in a cache line of its own, and with a
  // power of two for a stride, all of those lines compete for one cache set.
  constexpr Index kCols = 8;
  for (Index first = 0; first < source.cols(); first += kCols) {
    const Index last = std::min(first + kCols, source.cols());
    for (Index row = 0; row < source.rows(); ++row) {
      for (Index col = first; col < last; ++col) {
        std::memcpy(&target(row, col), &source(row, col), sizeof(T));
      }
    }
  }
}

}  // namespace linsparse
