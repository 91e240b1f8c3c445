#include "support/copy.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "linsparse/interrupt.h"

namespace linsparse {
namespace {

constexpr Index kCacheLine = 64;
/// The rows that are copied together, whose pages are few enough for the TLB.
constexpr Index kBand = 512;

/// A square tile's side is one cache line.
template <class Word>
constexpr Index kSide = kCacheLine / sizeof(Word);

template <class T>
MatrixView<T> transposed(MatrixView<T> matrix) {
  return {matrix.data(), matrix.cols(), matrix.rows(), matrix.col_stride(), matrix.row_stride()};
}

template <class Word>
void copy_each(MatrixView<const Word> source, MatrixView<Word> target) {
  for (Index row = 0; row < source.rows(); ++row) {
    for (Index col = 0; col < source.cols(); ++col) {
      std::memcpy(&target(row, col), &source(row, col), sizeof(Word));
    }
  }
}

/// From contiguous columns to contiguous rows. Interleaving an array's halves rotates each
/// position's bits by one, so doing it log₂(side) times swaps row and column. Compilers turn that
/// into shuffles.
template <class Word>
void transpose_tile(MatrixView<const Word> source, MatrixView<Word> target) {
  constexpr Index kHalf = kSide<Word> * kSide<Word> / 2;
  Word buffers[2][2 * kHalf];
  Word* from = buffers[0];
  Word* to = buffers[1];
  for (Index i = 0; i < kSide<Word>; ++i)
    std::memcpy(from + i * kSide<Word>, &source(0, i), kCacheLine);
  for (Index step = 1; step < kSide<Word>; step *= 2, std::swap(from, to)) {
    for (Index i = 0; i < kHalf; ++i) {
      to[2 * i] = from[i];
      to[2 * i + 1] = from[kHalf + i];
    }
  }
  for (Index i = 0; i < kSide<Word>; ++i)
    std::memcpy(&target(i, 0), from + i * kSide<Word>, kCacheLine);
}

template <class Word>
void copy_by_tiles(MatrixView<const Word> source, MatrixView<Word> target) {
  const bool transposes = source.row_stride() == 1 && target.col_stride() == 1;
  for (Index band = 0; band < source.rows(); band += kBand) {
    for (Index col = 0; col < source.cols(); col += kSide<Word>) {
      check_interrupt();
      for (Index row = band; row < std::min(band + kBand, source.rows()); row += kSide<Word>) {
        const Index rows = std::min(kSide<Word>, source.rows() - row);
        const Index cols = std::min(kSide<Word>, source.cols() - col);
        const auto copy = transposes && std::min(rows, cols) == kSide<Word> ? transpose_tile<Word>
                                                                            : copy_each<Word>;
        copy(source.block(row, col, rows, cols), target.block(row, col, rows, cols));
      }
    }
  }
}

}  // namespace

template <class Word>
void detail::copy_words(MatrixView<const Word> source, MatrixView<Word> target) {
  if (target.col_stride() != 1 && target.row_stride() == 1) {
    source = transposed(source);
    target = transposed(target);
  }
  if (source.col_stride() != 1 || target.col_stride() != 1) return copy_by_tiles(source, target);
  for (Index row = 0; row < source.rows(); ++row) {
    if (row % kBand == kBand - 1) check_interrupt();
    std::memcpy(&target(row, 0), &source(row, 0), source.cols() * sizeof(Word));
  }
}

template void detail::copy_words(MatrixView<const std::uint8_t>, MatrixView<std::uint8_t>);
template void detail::copy_words(MatrixView<const std::uint16_t>, MatrixView<std::uint16_t>);
template void detail::copy_words(MatrixView<const std::uint32_t>, MatrixView<std::uint32_t>);
template void detail::copy_words(MatrixView<const std::uint64_t>, MatrixView<std::uint64_t>);

}  // namespace linsparse
