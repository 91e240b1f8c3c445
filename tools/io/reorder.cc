#include "io/reorder.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>

#include "support/copy.h"

namespace linsparse::io {
namespace {

// A tensor like `stored`, filled by `fill(source, target)` with words as wide as its values.
template <class Fill>
Tensor rewritten(const Tensor& stored, const Fill& fill) {
  const auto [bytes, data] = Blob::allocate(stored.bytes().size());
  const auto fill_as = [&, target = data](auto word) {
    using Word = decltype(word);
    fill(reinterpret_cast<const Word*>(stored.bytes().data()), reinterpret_cast<Word*>(target));
  };
  const Index width = item_size(stored.dtype());
  if (width == 1) fill_as(std::uint8_t{});
  if (width == 2) fill_as(std::uint16_t{});
  if (width == 4) fill_as(std::uint32_t{});
  if (width == 8) fill_as(std::uint64_t{});
  return {stored.dtype(), stored.shape(), bytes, stored.source()};
}

// Through a small tile, so that both matrices are touched in whole cache lines.
template <class Word>
void transpose(MatrixView<const Word> source, MatrixView<Word> target) {
  constexpr Index kSide = 128 / sizeof(Word);
  std::array<Word, kSide * kSide> by_column;
  std::array<Word, kSide * kSide> by_row;
  for (Index row = 0; row < source.rows(); row += kSide) {
    for (Index col = 0; col < source.cols(); col += kSide) {
      const Index rows = std::min(kSide, source.rows() - row);
      const Index cols = std::min(kSide, source.cols() - col);
      for (Index c = 0; c < cols; ++c) {
        std::copy_n(&source(row, col + c), rows, &by_column[c * kSide]);
      }
      copy_matrix(MatrixView<Word>(by_column.data(), rows, cols, 1, kSide),
                  MatrixView<Word>(by_row.data(), rows, cols, kSide, 1));
      for (Index r = 0; r < rows; ++r) std::copy_n(&by_row[r * kSide], cols, &target(row + r, col));
    }
  }
}

std::uint8_t swap_bytes(std::uint8_t word) { return word; }
std::uint16_t swap_bytes(std::uint16_t word) { return __builtin_bswap16(word); }
std::uint32_t swap_bytes(std::uint32_t word) { return __builtin_bswap32(word); }
std::uint64_t swap_bytes(std::uint64_t word) { return __builtin_bswap64(word); }

}  // namespace

Tensor from_column_major(const Tensor& stored) {
  Shape sizes;
  std::remove_copy(stored.shape().begin(), stored.shape().end(), std::back_inserter(sizes), 1);
  if (sizes.size() < 2 || stored.size() == 0) return stored;

  // The first axis is contiguous in the source and the last in the target: one transposition for
  // each position along the axes between them.
  const Index rows = sizes.front();
  const Index cols = sizes.back();
  const Index planes = stored.size() / (rows * cols);
  return rewritten(stored, [&](const auto* source, auto* target) {
    using Word = std::remove_pointer_t<decltype(target)>;
    for (Index plane = 0; plane < planes; ++plane) {
      Index target_plane = 0;
      Index rest = plane;
      for (std::size_t axis = 1; axis + 1 < sizes.size(); rest /= sizes[axis++]) {
        target_plane = target_plane * sizes[axis] + rest % sizes[axis];
      }
      transpose<Word>({source + plane * rows, rows, cols, 1, rows * planes},
                      {target + target_plane * cols, rows, cols, cols * planes, 1});
    }
  });
}

Tensor from_big_endian(const Tensor& stored) {
  if (item_size(stored.dtype()) == 1) return stored;
  return rewritten(stored, [&](const auto* source, auto* target) {
    std::transform(source, source + stored.size(), target,
                   [](auto word) { return swap_bytes(word); });
  });
}

}  // namespace linsparse::io
