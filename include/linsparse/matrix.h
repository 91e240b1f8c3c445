// The Eigen matrices that linsparse returns.
//
// Eigen's allocator changes with `-march`, so a matrix must be made and freed by code built with
// the same flags. Every function that returns one is therefore inline, over a compiled function
// that fills a view.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string_view>

#include "linsparse/shape.h"
#include "linsparse/view.h"

namespace linsparse {

using Half = Eigen::half;

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Int8Matrix = Matrix<std::int8_t>;
using Int32Matrix = Matrix<std::int32_t>;
using HalfMatrix = Matrix<Half>;

/// A float16's bits, which unlike its value tell −0 from 0 and let NaN equal NaN.
inline std::uint16_t to_bits(Half value) { return Eigen::numext::bit_cast<std::uint16_t>(value); }
inline Half from_bits(std::uint16_t bits) { return Eigen::numext::bit_cast<Half>(bits); }

namespace detail {

/// A new matrix, once its shape is known to be sane, that `fill` has written.
template <class T, class Fill>
Matrix<T> filled(std::string_view argument, Index rows, Index cols, Fill fill) {
  Matrix<T> result(rows, checked_cols(argument, rows, cols));
  fill(MatrixView<T>(result));
  return result;
}

}  // namespace detail
}  // namespace linsparse
