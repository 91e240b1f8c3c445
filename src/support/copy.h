// Copying between matrices with any strides.
#pragma once

#include <cstdint>
#include <type_traits>

#include "linsparse/view.h"

namespace linsparse {

namespace detail {
/// For unsigned words of 1, 2, 4 and 8 bytes.
template <class Word>
void copy_words(MatrixView<const Word> source, MatrixView<Word> target);
}  // namespace detail

/// Copies into the top left corner of `target`. It is quick where each matrix has
/// contiguous rows or contiguous columns.
template <class Source, class T>
void copy_matrix(MatrixView<Source> source, MatrixView<T> target) {
  static_assert(std::is_same_v<const Source, const T>);
  using Word = std::conditional_t<
      sizeof(T) == 1, std::uint8_t,
      std::conditional_t<sizeof(T) == 2, std::uint16_t,
                         std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;
  static_assert(sizeof(Word) == sizeof(T));
  detail::copy_words<Word>({reinterpret_cast<const Word*>(source.data()), source.rows(),
                            source.cols(), source.row_stride(), source.col_stride()},
                           {reinterpret_cast<Word*>(target.data()), source.rows(), source.cols(),
                            target.row_stride(), target.col_stride()});
}

}  // namespace linsparse
